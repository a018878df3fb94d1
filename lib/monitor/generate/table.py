"""Reads calls.txt and expands each line into the functions that it stands for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "calls.txt"


@dataclass(frozen=True)
class Call:
    name: str
    kind: str
    flags: frozenset[str]
    rule: str

    @property
    def timed(self) -> bool:
        return self.kind not in ("control", "query")


def forms(call: Call) -> Iterator[Call]:
    family = [call]
    if "family" in call.flags:
        stem = call.name.removeprefix("MPI_")
        later = call.flags - {"sync"}
        family += [
            replace(call, name=f"MPI_I{stem.lower()}", flags=later),
            replace(call, name=f"MPI_{stem}_init", flags=later | {"persistent"}),
            replace(call, name=f"MPIX_{stem}_init", flags=later - {"c"} | {"persistent"}),
        ]
    for member in family:
        yield member
        if "c" in member.flags:
            yield replace(member, name=f"{member.name}_c")


def read_calls() -> list[Call]:
    """Every exported function. Its index is its id."""
    calls: list[Call] = []
    for line in TABLE.read_text().splitlines():
        if line and not line.startswith("#"):
            name, kind, flags, *rule = line.split(maxsplit=3)
            name = name if name.startswith("MPIX_") else f"MPI_{name}"
            calls += forms(Call(name, kind, frozenset(flags.split(",")) - {"-"}, "".join(rule)))
    return calls
