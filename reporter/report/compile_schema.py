"""Completes the report's JSON Schema, and turns it into the tables of schema.h.

    compile_schema.py schema.json metrics.def OUTPUT.json OUTPUT.c

A keyword that the validator cannot enforce stops the build, so the two never drift apart.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

NOTES = {"$schema", "$defs", "title", "description"}
TYPES = {
    "object": ["JSON_OBJECT"],
    "array": ["JSON_ARRAY"],
    "string": ["JSON_STRING"],
    "integer": ["JSON_INTEGER"],
    "number": ["JSON_INTEGER", "JSON_REAL"],
    "boolean": ["JSON_TRUE", "JSON_FALSE"],
    "null": ["JSON_NULL"],
}


class Compiler:
    def __init__(self, root: Schema) -> None:
        self.definitions: Schema = root["$defs"]
        self.names: dict[str, str] = {}

    def declare(self, declarator: str, value: str) -> str:
        """Returns the name of a constant; equal ones are shared."""
        key = f"static const {declarator} = {{{value}}};"
        return self.names.setdefault(key, f"part{len(self.names)}")

    def node(self, schema: Schema) -> str:
        rest = {key: value for key, value in schema.items() if key not in NOTES}
        if set(rest) == {"$ref"}:
            return self.node(self.definitions[rest["$ref"].removeprefix("#/$defs/")])
        types = rest.pop("type")
        types = [types] if isinstance(types, str) else types
        fields = {
            "types": " | ".join(f"1 << {bit}" for name in types for bit in TYPES[name]),
            "minimum": str(float(rest.pop("minimum", -1e300))),
            "maximum": str(float(rest.pop("maximum", 1e300))),
            "min_items": str(rest.pop("minItems", 0)),
            "max_items": str(rest.pop("maxItems", "SIZE_MAX")),
            "max_length": str(rest.pop("maxLength", "SIZE_MAX")),
        }
        fields |= self.strings(rest) | self.children(rest)
        if rest:
            sys.exit(f"the validator cannot enforce {sorted(rest)}")
        value = ", ".join(f".{name} = {text}" for name, text in fields.items())
        return "&" + self.declare("struct pm_schema @", value)

    def strings(self, rest: Schema) -> dict[str, str]:
        fields = {}
        if "enum" in rest:
            words = [json.dumps(word) for word in rest.pop("enum") if word is not None]
            fields["choices"] = self.declare("char *const @[]", ", ".join([*words, "NULL"]))
        if match := re.fullmatch(r"\^(\[.+\])\{(\d+),(\d+)\}\$", rest.get("pattern", "")):
            allowed = "".join(re.findall(match[1], "".join(map(chr, range(32, 127)))))
            fields["pattern"] = json.dumps(rest.pop("pattern"))
            fields |= {"alphabet": json.dumps(allowed)}
            fields |= {"min_length": match[2], "max_length": match[3]}
        return fields

    def children(self, rest: Schema) -> dict[str, str]:
        fields = {}
        if "properties" in rest:
            required = rest.pop("required", [])
            members = [
                f"{{{json.dumps(key)}, {self.node(child)}, {int(key in required)}}}"
                for key, child in rest.pop("properties").items()
            ]
            value = ", ".join([*members, "{0}"])
            fields["members"] = self.declare("struct pm_schema_member @[]", value)
        if "prefixItems" in rest:
            value = ", ".join([*map(self.node, rest.pop("prefixItems")), "NULL"])
            fields["first_items"] = self.declare("struct pm_schema *const @[]", value)
        if "items" in rest:
            fields["items"] = self.node(rest.pop("items"))
        return fields


def rows(table: str, macro: str) -> list[list[str]]:
    """The strings of each row that `macro` starts."""
    found = re.findall(rf'^{macro}\((.*?")\)$', table, re.MULTILINE | re.DOTALL)
    return [re.findall(r'"(.*?)"', re.sub(r'"\s+"', "", row)) for row in found]


def add_metrics(region: Schema, table: str) -> None:
    times = [(path, "seconds", text) for path, text in rows(table, "PM_MEAN_TIME")]
    metrics = [(f"efficiency.{key}", "share", text) for key, _, text in rows(table, "PM_METRIC")]
    for path, kind, description in times + metrics:
        *parents, key = path.split(".")
        members = region["properties"]
        for name in parents:
            new = {"type": ["object", "null"], "properties": {}}
            members = members.setdefault(name, new)["properties"]
        members[key] = {"$ref": f"#/$defs/{kind}", "description": description}


def main(source: str, metrics: str, completed: str, output: str) -> None:
    schema = json.loads(Path(source).read_text(encoding="utf-8"))
    del schema["$comment"]
    add_metrics(schema["$defs"]["region"], Path(metrics).read_text(encoding="utf-8"))
    Path(completed).write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
    compiler = Compiler(schema)
    root = compiler.node(schema)
    record = compiler.node(schema["$defs"]["node_record"])
    lines = [
        "/* Generated from schema.json. */",
        '#include "reporter/report/schema.h"',
        *(text.replace("@", name, 1) for text, name in compiler.names.items()),
        f"const struct pm_schema *const pm_report_schema = {root};",
        f"const struct pm_schema *const pm_node_record_schema = {record};",
    ]
    Path(output).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
