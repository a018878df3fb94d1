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
    """The wrapper of MPI_X, or of PMPI_X if `pmpi` is 1."""

    call: Call
    types: list[str]
    pmpi: int

    @property
    def name(self) -> str:
        return "P" * self.pmpi + self.call.name

    @property
    def parameters(self) -> str:
        return ", ".join(f"{kind} a{i + 1}" for i, kind in enumerate(self.types)) or "void"

    @property
    def arguments(self) -> str:
        return ", ".join(f"a{i + 1}" for i in range(len(self.types)))

    @property
    def forward(self) -> str:
        target = f"pm_next[PM_{self.call.name}][{self.pmpi}]"
        return f"int status = ((int (*)({self.parameters})){target})({self.arguments});"

    @property
    def rule(self) -> str:
        known = self.types is not UNDECLARED or self.call.kind == "poll"
        return re.sub(r"\$(\d+)", r"a\1", self.call.rule) if known else ""

    @property
    def last(self) -> str:
        return f"a{len(self.types)}"

    @property
    def synchronizes(self) -> bool:
        return "sync" in self.call.flags and self.types is not UNDECLARED

    def counting(self) -> list[str]:
        """What follows a call that is counted and has succeeded."""
        lines = []
        moves = self.rule and not self.call.flags & {"persistent", "frees"}
        if moves:
            lines += [
                f"struct pm_payload moved = {self.rule};",
                f"pm_count_payload(t->lane, ended.counter, {TRAFFIC[self.call.kind]}, moved);",
            ]
        if self.synchronizes:
            sync = f"pm_count_sync(t, PM_{self.call.name}, {self.last}, ended.ticks);"
            lines.append(f"if (moved.bytes > 0) {sync}" if moves else sync)
        return lines

    def entering(self, quickly: str, slowly: str) -> list[str]:
        """The slow branch puts the arguments on the stack. Left to itself, the compiler would save
        six registers for them in every call."""
        numbers = range(1, len(self.types) + 1)
        return [
            "struct pm_thread *t = popmeter_preload_thread;",
            f"if (PM_UNLIKELY(!{quickly}(t, key, pm_frame()))) {{",
            *(f"    __typeof__(a{i}) volatile kept{i} = a{i};" for i in numbers),
            f"    t = {slowly}(key, pm_frame());",
            *(f"    a{i} = kept{i};" for i in numbers),
            "}",
        ]

    def poll(self) -> list[str]:
        return [
            *self.entering("pm_poll_enter", "pm_poll_begin_batch"),
            self.forward,
            f"return pm_poll_leave(t, pm_frame(), status, status || {self.rule});",
        ]

    def timed(self) -> list[str]:
        lines = [f"{self.rule};"] if self.rule and "frees" in self.call.flags else []
        lines += [*self.entering("pm_enter", "pm_enter_slowly"), self.forward]
        if counting := self.counting():
            lines += [
                "struct pm_ended ended = pm_leave(t, pm_frame());",
                "if (PM_LIKELY(ended.counter) && PM_LIKELY(!status)) {",
                *(f"    {line}" for line in counting),
                "}",
            ]
        else:
            lines.append("pm_leave(t, pm_frame());")
        if self.rule and "persistent" in self.call.flags:
            traffic = TRAFFIC[self.call.kind]
            lines.append("if (!status && (t = pm_thread_outside_mpi()))")
            lines.append(f"    pm_request_made(t, *{self.last}, {traffic}, {self.rule});")
        return [*lines, "return status;"]

    def source(self) -> str:
        key = f"uint64_t key = pm_take_key(PM_{self.call.name}, __builtin_return_address(0));"
        lines = [key, *(self.poll() if self.call.kind == "poll" else self.timed())]
        body = "".join(f"    {line}\n" for line in lines)
        return f"static int wrap_{self.name}({self.parameters})\n{{\n{body}}}\n\n"


def main() -> None:
    prototypes = read_prototypes(sys.stdin.read())
    if "MPI_Send" not in prototypes:
        sys.exit("wrappers.py: the input is not an mpi.h")
    calls = [call for call in read_calls() if call.timed]
    print('#include "lib/monitor/count/wrapper.h"\n')
    for call in calls:
        for pmpi in (0, 1):
            print(Wrapper(call, prototypes.get(call.name, UNDECLARED), pmpi).source(), end="")
    print("const pm_function pm_timed_wrappers[PM_CALLS][2] = {")
    for call in calls:
        pair = f"(pm_function)wrap_{call.name}, (pm_function)wrap_P{call.name}"
        print(f"    [PM_{call.name}] = {{{pair}}},")
    print("};")


if __name__ == "__main__":
    main()
