"""Turns the web assets into C: a table for the portal, and the frame of the self-contained page.

usage: embed.py OUTPUT ASSET...

The self-contained page holds the very modules that the portal serves. An import map gives each one
a data: address, so nothing is bundled and no Node is needed.
"""

import base64
import hashlib
import json
import re
import sys
from pathlib import Path
from string import Template

TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
IMPORT = re.compile(r'from "\./([\w-]+\.js)"')
FRAME = "file.html"
DATA_MARK = "<!-- data -->"


def data_address(kind: str, text: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode()).decode()}"


def policy_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def add_module(name: str, assets: dict[str, str], imports: dict[str, str]) -> None:
    """Adds a module and all that it imports. A data: address has no base, so names become bare."""
    if name not in imports:
        imports[name] = data_address("text/javascript", IMPORT.sub(r'from "\1"', assets[name]))
        for imported in IMPORT.findall(assets[name]):
            add_module(imported, assets, imports)


def frame(assets: dict[str, str]) -> list[str]:
    """The self-contained page before its data, and after it."""
    imports: dict[str, str] = {}
    add_module("file.js", assets, imports)
    import_map = json.dumps({"imports": imports}, indent=0)
    start = 'import "file.js";'
    style = "".join(text for name, text in assets.items() if name.endswith(".css"))
    page = Template(assets[FRAME]).substitute(
        script_hashes=f"{policy_hash(import_map)} {policy_hash(start)}",
        style_hash=policy_hash(style),
        icon=data_address("image/svg+xml", assets["icon.svg"]),
        import_map=import_map,
        start=start,
        style=style,
    )
    return page.split(DATA_MARK)


def c_string(text: str) -> str:
    plain = set(range(32, 127)) - set(b'"\\?')
    lines = (
        "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in line)
        for line in text.encode().splitlines(keepends=True)
    )
    return "\n".join(f'"{line}"' for line in lines)


def table_row(name: str, text: str) -> str:
    path = "/" if name == "portal.html" else f"/assets/{name}"
    etag = f'"{hashlib.sha256(text.encode()).hexdigest()[:16]}"'
    fields = ", ".join(map(c_string, (path, TYPES[Path(name).suffix], etag, text)))
    return f"{{{fields}, {len(text.encode())}}},"


def units_module(table: str) -> str:
    """The rows of units.def, which are C initializers, as JavaScript arrays."""
    rows = re.findall(r"^\{PM_AS_(\w+)(.*)\},$", table, re.MULTILINE)
    arrays = "".join(f'["{quantity.lower()}"{rest}],\n' for quantity, rest in rows)
    return f"export const UNITS = [\n{arrays}];\n"


def main(output: str, *paths: str) -> None:
    assets = {Path(path).name: Path(path).read_text(encoding="utf-8") for path in paths}
    assets["units.js"] = units_module(assets.pop("units.def"))
    before, after = frame(assets)
    source = [
        '#include "reporter/view/web/embedded.h"',
        f"const char pm_web_before_data[] = {c_string(before)};",
        f"const char pm_web_after_data[] = {c_string(after)};",
        "const struct pm_web_asset pm_web_assets[] = {",
        *(table_row(name, text) for name, text in assets.items() if name != FRAME),
        "{0}};\n",
    ]
    Path(output).write_text("\n".join(source), encoding="ascii")


if __name__ == "__main__":
    main(*sys.argv[1:])
