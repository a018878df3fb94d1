"""tests/install builds from the tarball, which takes minutes. This only looks at its files."""

import os
import subprocess

from lab import TOP


def test_the_tarball_lacks_no_file(tmp_path):
    folder = tmp_path / "popmeter"
    make = ["make", "-s", "-C", os.environ["POPMETER_TEST_BUILD"], "distdir", f"distdir={folder}"]
    subprocess.run(make, check=True)
    tracked = subprocess.check_output(["git", "ls-files"], cwd=TOP, text=True).splitlines()
    assert len(tracked) > 500
    assert [name for name in tracked if name[0] != "." and not (folder / name).exists()] == []
