"""Runs `popmeter report` on reports that a test has put together."""

import json
import os
import subprocess

import pytest
from lab import TESTS


class Reporter:
    def __init__(self, prefix, folder):
        self.command = [str(prefix / "bin/popmeter"), "report"]
        self.folder = folder
        self.files = 0

    @staticmethod
    def sample(name):
        """A sample as the monitor leaves it, before any conclusion."""
        report = json.loads((TESTS / f"samples/{name}.json").read_text())
        report.pop("verdict", None)
        return report

    def save(self, content):
        self.files += 1
        path = self.folder / f"{self.files}.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def run(self, *words, stdout=subprocess.PIPE, **env):
        """A word that is a report, or bytes, is saved and stands for its file."""
        words = [self.save(word) if isinstance(word, (dict, bytes)) else word for word in words]
        return subprocess.run(
            [*self.command, *words],
            env=os.environ | {"LC_ALL": "C.UTF-8", "TZ": "UTC"} | env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            timeout=60,
        )

    def text(self, *words, **env):
        done = self.run(*words, **env)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def json(self, *words):
        return json.loads(self.text("--format", "json", *words))

    def refusal(self, *words, status=1):
        done = self.run(*words)
        assert (done.returncode, done.stdout) == (status, b"")
        return done.stderr.decode()


@pytest.fixture
def reporter(prefix, tmp_path):
    return Reporter(prefix, tmp_path)


@pytest.fixture(scope="session")
def validator(prefix):
    from jsonschema import Draft202012Validator

    schema = json.loads((prefix / "share/popmeter/report.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)
