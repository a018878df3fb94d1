"""Refuses an include that points up or sideways in layers.txt: layers.py FILE..."""

import re
import sys
from pathlib import Path

LINES = Path(__file__).with_suffix(".txt").read_text().splitlines()
LEVELS = {
    folder: level for level, line in enumerate(LINES) for folder in line.partition("#")[0].split()
}


def faults(path: Path) -> list[str]:
    own = str(path.parent)
    if own not in LEVELS:
        return [f"{path}: its folder is not in .ci/layers.txt"]
    text = path.read_text(encoding="utf-8")
    return [
        f"{path}: includes {folder}/{name}, which is not below {own}"
        for folder, name in re.findall(r'^\s*#\s*include "(.+)/(.+)"', text, re.MULTILINE)
        if folder != own and LEVELS.get(folder, len(LINES)) >= LEVELS[own]
    ]


if __name__ == "__main__":
    sys.exit("\n".join(fault for name in sys.argv[1:] for fault in faults(Path(name))) or None)
