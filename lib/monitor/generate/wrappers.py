"""Writes the monitor's wrappers for the preprocessed mpi.h on standard input."""

import re
import sys
from dataclasses import dataclass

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


@dataclass
class Wrapper:
    """Of MPI_X (twin 0) or PMPI_X (twin 1)."""

    call: Call
    types: list[str]
    twin: int

    @property
    def name(self) -> str:
        return "P" * self.twin + self.call.name

    @property
    def parameters(self) -> str:
        return ", ".join(f"{kind} a{i + 1}" for i, kind in enumerate(self.types)) or "void"

    @property
    def arguments(self) -> str:
        return ", ".join(f"a{i + 1}" for i in range(len(self.types)))

    @property
    def forward(self) -> str:
        target = f"pm_next[PM_{self.call.name}][{self.twin}]"
        return f"int status = ((int (*)({self.parameters})){target})({self.arguments});"

    @property
    def rule(self) -> str:
        known = self.types is not UNDECLARED or self.call.kind == "poll"
        return re.sub(r"\$(\d+)", r"a\1", self.call.rule) if known else ""

    def counting(self, inline: str) -> list[str]:
        """What follows a call that has `ended`."""
        flags, last = self.call.flags, f"a{len(self.types)}"
        lines = ["(void)ended;", "if (status != MPI_SUCCESS) return status;"]
        if self.rule and not flags & {"persistent", "frees"}:
            lines += [
                f"struct pm_payload moved = {self.rule};",
                f"pm_count_payload{inline}(t, ended.counter, {TRAFFIC[self.call.kind]}, moved);",
            ]
        if "sync" in flags and self.types is not UNDECLARED:
            guard = "if (moved.bytes > 0) " if self.rule else ""
            lines.append(f"{guard}pm_synchronized(t, &ended, PM_{self.call.name}, {last});")
        return lines

    def general(self) -> list[str]:
        if self.call.kind == "poll":
            return [
                "struct pm_thread *t = pm_poll_enter(key, frame);",
                self.forward,
                f"if (t) pm_poll_leave(t, status != MPI_SUCCESS || {self.rule});",
            ]
        lines = [f"{self.rule};"] if self.rule and "frees" in self.call.flags else []
        lines += ["struct pm_thread *t = pm_enter(key, frame);", self.forward]
        if self.rule and "persistent" in self.call.flags:
            request, traffic = f"*a{len(self.types)}", TRAFFIC[self.call.kind]
            return [
                *lines,
                "if (t) pm_leave(t);",
                "if (status != MPI_SUCCESS || !(t = pm_idle_thread())) return status;",
                f"pm_request_made(t, {request}, {traffic}, {self.rule});",
            ]
        lines += ["if (!t) return status;", "struct pm_ended ended = pm_leave(t);"]
        return lines + self.counting("")

    def hot(self) -> list[str]:
        poll = self.call.kind == "poll"
        found = f"status != MPI_SUCCESS || {self.rule}"
        lines = [
            "struct pm_thread *t = popmeter_preload_thread;",
            f"if (PM_UNLIKELY(!pm_is_usual(t){'' if poll else ' || t->polling.ended'}))",
            f"    return general_{self.name}({self.arguments}, key, frame);",
        ]
        if poll:
            lines += [
                "if (t->polling.skip) {",
                "    pm_untimed_begin(t, key, frame);",
                f"    {self.forward}",
                f"    pm_untimed_end(t, {found});",
                "    return status;",
                "}",
            ]
        lines += ["pm_begin(t, key, frame, pm_cycle_counter());", self.forward]
        lines.append("uint64_t now = pm_cycle_counter();")
        if poll:
            return [*lines, f"pm_poll_end(t, now, {found});"]
        return [*lines, "struct pm_ended ended = pm_end(t, now);", *self.counting("_inline")]

    def source(self) -> str:
        head = f"static int wrap_{self.name}({self.parameters})"
        where = [
            f"uint64_t key = pm_site_key(PM_{self.call.name}, __builtin_return_address(0));",
            "uintptr_t frame = pm_frame();",
        ]
        if "hot" not in self.call.flags:
            return function(head, where + self.general())
        general = (
            f"__attribute__((noinline)) static int general_{self.name}"
            f"({self.parameters}, uint64_t key, uintptr_t frame)"
        )
        return function(general, self.general()) + function(head, where + self.hot())


def function(head: str, lines: list[str]) -> str:
    body = "".join(f"    {line}\n" for line in [*lines, "return status;"])
    return f"{head}\n{{\n{body}}}\n\n"


def main() -> None:
    prototypes = read_prototypes(sys.stdin.read())
    if "MPI_Send" not in prototypes:
        sys.exit("wrappers.py: the input is not an mpi.h")
    calls = [call for call in read_calls() if call.timed]
    print('#include "lib/monitor/wrapper.h"\n')
    for call in calls:
        for twin in (0, 1):
            print(Wrapper(call, prototypes.get(call.name, UNDECLARED), twin).source(), end="")
    print("const pm_function pm_timed_wrappers[PM_CALLS][2] = {")
    for call in calls:
        pair = f"(pm_function)wrap_{call.name}, (pm_function)wrap_P{call.name}"
        print(f"    [PM_{call.name}] = {{{pair}}},")
    print("};")


if __name__ == "__main__":
    main()
