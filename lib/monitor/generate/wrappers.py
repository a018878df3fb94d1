"""Writes the monitor's wrappers for the preprocessed mpi.h on standard input."""

import re
import sys

from header import read_prototypes
from table import Call, read_calls

# A later release of the same ABI has functions that this header lacks. Every parameter in MPI is
# an integer or a pointer, so passing on as many words as the longest prototype has forwards any.
UNDECLARED = ["uintptr_t"] * 13
TRAFFIC = {
    "send": "PM_POINT_TO_POINT",
    "collective": "PM_COLLECTIVE",
    "one_sided": "PM_ONE_SIDED",
    "io": "PM_FILE_IO",
}


def body(call: Call, count: int, declared: bool, inline: str) -> list[str]:
    rule = re.sub(r"\$(\d+)", r"a\1", call.rule) if declared or call.kind == "poll" else ""
    forward = f"next({', '.join(f'a{i + 1}' for i in range(count))})"
    where = f"PM_{call.name}, __builtin_return_address(0), pm_frame()"
    if call.kind == "poll":
        return [
            f"struct pm_thread *t = pm_poll_enter{inline}({where});",
            f"int status = {forward};",
            f"if (t) pm_poll_leave{inline}(t, status != MPI_SUCCESS || {rule});",
        ]
    lines = [f"{rule};"] if rule and "frees" in call.flags else []
    lines += [
        f"struct pm_thread *t = pm_enter{inline}({where});",
        f"int status = {forward};",
        f"if (t) pm_leave{inline}(t);",
    ]
    if rule and "persistent" in call.flags:
        lines += [
            "if (status != MPI_SUCCESS || !(t = pm_idle_thread())) return status;",
            f"pm_request_made(t, *a{count}, {TRAFFIC[call.kind]}, {rule});",
        ]
    elif declared and "frees" not in call.flags and (rule or "sync" in call.flags):
        lines.append("if (!t || status != MPI_SUCCESS) return status;")
        if rule:
            lines.append(f"struct pm_payload moved = {rule};")
            lines.append(f"pm_count_payload{inline}(t, {TRAFFIC[call.kind]}, moved);")
        if "sync" in call.flags:
            guard = "if (moved.bytes > 0) " if rule else ""
            lines.append(f"{guard}pm_synchronized(t, PM_{call.name}, a{count});")
    return lines


def wrapper(call: Call, types: list[str], twin: int) -> str:
    parameters = ", ".join(f"{kind} a{i + 1}" for i, kind in enumerate(types)) or "void"
    inline = "_inline" if "hot" in call.flags else ""
    lines = [
        f"#define next ((int (*)({parameters}))pm_next[PM_{call.name}][{twin}])",
        *body(call, len(types), types is not UNDECLARED, inline),
        "return status;",
        "#undef next",
    ]
    text = "".join(f"    {line}\n" for line in lines)
    return f"static int wrap_{'P' * twin}{call.name}({parameters})\n{{\n{text}}}\n"


def main() -> None:
    prototypes = read_prototypes(sys.stdin.read())
    if "MPI_Send" not in prototypes:
        sys.exit("wrappers.py: the input is not an mpi.h")
    calls = [call for call in read_calls() if call.timed]
    print('#include "lib/monitor/wrapper.h"\n')
    for call in calls:
        for twin in (0, 1):
            print(wrapper(call, prototypes.get(call.name, UNDECLARED), twin))
    print("const pm_function pm_timed_wrappers[PM_CALLS][2] = {")
    for call in calls:
        pair = f"(pm_function)wrap_{call.name}, (pm_function)wrap_P{call.name}"
        print(f"    [PM_{call.name}] = {{{pair}}},")
    print("};")


if __name__ == "__main__":
    main()
