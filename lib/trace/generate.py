"""Writes the trace layer's wrappers for the preprocessed mpi.h on standard input."""

import re
import sys
from collections import defaultdict
from pathlib import Path

from header import read_prototypes
from table import Call, read_calls
from wrappers import UNDECLARED

Rules = list[tuple[str, str]]  # when, and what
ROOTED = ("BCAST", "REDUCE", "GATHER", "GATHERV", "SCATTER", "SCATTERV")
FRAME = "(uintptr_t)__builtin_dwarf_cfa()"
NOT_TRACED: Rules = [("success", "PM_RECORD(s, UNKNOWN, 0)")]


def read_rules() -> dict[str, Rules]:
    rules = defaultdict(list)
    for line in Path(__file__).with_name("rules.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            names, when, rule = line.split(maxsplit=2)
            for name in names.split(","):
                rules[f"MPI_{name}"].append((when, rule))
    return dict(rules)


def collective_rules(call: Call, types: list[str]) -> Rules:
    """Every collective has its root just before its communicator, and its request last."""
    operation = re.sub(r"^MPIX?_I?|(_INIT)?(_C)?$", "", call.name.upper())
    operation = "NEIGHBORS" if operation.startswith("NEIGHBOR") else operation
    comm = types.index("MPI_Comm") + 1
    root = f"${comm - 1}" if operation in ROOTED else "-1"
    request = "$$" if "MPI_Request" in types[-1] else "NULL"
    persistent = int("persistent" in call.flags)
    arguments = f"s, PM_OP_{operation}, {root}, ${comm}, {request}, {persistent}"
    inline = "_inline" if "hot" in call.flags else ""
    return [("success", f"pm_trace_collective{inline}({arguments})")]


def rules_of(call: Call, types: list[str], table: dict[str, Rules]) -> Rules:
    listed = table.get(call.name.removesuffix("_c"), [])
    if types is not UNDECLARED and "family" in call.flags:
        return collective_rules(call, types)
    if types is not UNDECLARED and listed:
        return listed
    return NOT_TRACED if listed or call.kind in ("send", "receive", "collective") else []


def wrappers(call: Call, types: list[str], rules: Rules) -> str:
    def code(when: str) -> list[str]:
        return [f"{rule};" for time, rule in rules if time == when]

    parameters = ", ".join(f"{kind} ${i + 1}" for i, kind in enumerate(types))
    arguments = ", ".join(f"${i + 1}" for i in range(len(types)))
    forward = f"((int (*)({parameters}))next)({arguments})"
    failed = f"result == MPI_SUCCESS && !({call.rule})" if call.kind == "poll" else "false"
    recorded = [
        f"struct pm_stream *s = pm_trace_enter(PM_{call.name}, {FRAME});",
        f"if (!s) return {forward};",
        *code("before"),
        f"int result = {forward};",
        f"if (PM_UNLIKELY(s->frame != {FRAME})) return result; /* it was abandoned */",
        *(f"if (result == MPI_SUCCESS) {{ {line} }}" for line in code("success")),
        *code("after"),
        f"pm_trace_leave(s, {failed});",
        "return result;",
    ]
    lines = code("first") + (recorded if call.timed else [f"return {forward};"])
    linkage = "PM_INLINE" if "hot" in call.flags else "static __attribute__((noinline))"
    text = f"{linkage} int record_{call.name}({parameters}, pm_function next)\n{{\n"
    text += "".join(f"    {line}\n" for line in lines) + "}\n"
    for pmpi in (0, 1):
        text += f"static int trace_{'P' * pmpi}{call.name}({parameters})\n{{\n    return "
        text += f"record_{call.name}({arguments}, pm_trace_next[PM_{call.name}][{pmpi}]);\n}}\n"
    text = re.sub(r"<(\$[^>]*)>", r"(struct pm_envelope){\1}", text)
    return re.sub(r"\$(\d+)", r"a\1", text.replace("$$", f"${len(types)}"))


def main() -> None:
    prototypes, table = read_prototypes(sys.stdin.read()), read_rules()
    if "MPI_Send" not in prototypes:
        sys.exit("generate.py: the input is not an mpi.h")
    calls = [call for call in read_calls() if call.timed or call.name in table]
    if unknown := table.keys() - {call.name for call in calls}:
        sys.exit(f"generate.py: calls.txt lacks {', '.join(sorted(unknown))}")
    print('#include "lib/monitor/prototypes.h"\n#include "lib/trace/messages.h"\n')
    for call in calls:
        types = prototypes.get(call.name) or UNDECLARED
        print(wrappers(call, types, rules_of(call, types, table)))
    print("const pm_function pm_trace_wrappers[PM_CALLS][2] = {")
    for call in calls:
        pair = f"(pm_function)trace_{call.name}, (pm_function)trace_P{call.name}"
        print(f"    [PM_{call.name}] = {{{pair}}},")
    print("};")


if __name__ == "__main__":
    main()
