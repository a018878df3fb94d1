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

    @property
    def last(self) -> str:
        return f"a{len(self.types)}"

    @property
    def synchronizes(self) -> bool:
        return "sync" in self.call.flags and self.types is not UNDECLARED

    def ending(self) -> list[str]:
        """What follows a call that is counted, once the clock has been read into `now`."""
        lines = ["struct pm_ended ended = pm_end(t, now);", "(void)ended;"]
        if self.rule and not self.call.flags & {"persistent", "frees"}:
            lines += [
                f"struct pm_payload moved = status ? PM_NO_PAYLOAD : {self.rule};",
                f"pm_count_payload(t, ended.counter, {TRAFFIC[self.call.kind]}, moved);",
            ]
        if self.synchronizes:
            lines.append(f"if ({'moved.bytes > 0' if self.rule else '!status'})")
            lines.append(f"    pm_synchronized(t, &ended, PM_{self.call.name}, {self.last});")
        return lines

    def general(self) -> list[str]:
        if self.call.kind == "poll":
            return [
                "struct pm_thread *t = pm_poll_enter(key, frame);",
                self.forward,
                f"if (t) pm_poll_leave(t, status || {self.rule});",
            ]
        lines = [f"{self.rule};"] if self.rule and "frees" in self.call.flags else []
        lines += ["struct pm_thread *t = pm_enter(key, frame);", self.forward]
        lines += ["if (t) {", "uint64_t now = pm_now();", *self.ending(), "}"]
        if self.rule and "persistent" in self.call.flags:
            lines.append("if (!status && (t = pm_idle_thread()))")
            traffic = TRAFFIC[self.call.kind]
            lines.append(f"    pm_request_made(t, *{self.last}, {traffic}, {self.rule});")
        return lines

    def hot_poll(self) -> list[str]:
        return [
            "if (t->polling.skip) {",
            "    pm_untimed_begin(t, key, frame);",
            f"    {self.forward}",
            f"    pm_untimed_end(t, status || {self.rule});",
            "    return status;",
            "}",
            *self.timed_forward(),
            f"bool found = status || {self.rule};",
            "if (PM_UNLIKELY(found || !pm_spin_quickly(t, now))) pm_poll_end(t, now, found);",
        ]

    def timed_forward(self) -> list[str]:
        begin = "pm_begin(t, key, frame, pm_cycle_counter());"
        return [begin, self.forward, "uint64_t now = pm_cycle_counter();"]

    def needed_afterwards(self) -> list[int]:
        used = self.call.rule + (f" ${len(self.types)}" if self.synchronizes else "")
        return sorted({int(number) for number in re.findall(r"\$(\d+)", used)})

    def hot_call(self) -> list[str]:
        lines = [*self.timed_forward(), "struct pm_ended ended;"]
        checks = ["!status"]
        steps = ["pm_end_quickly(t, ended.counter, ended.ticks);"]
        if self.synchronizes:
            checks.append(f"pm_can_synchronize_quickly(t, {self.last})")
            steps.insert(0, f"pm_synchronize_quickly(&ended, PM_{self.call.name});")
        if self.rule:
            lines.append("struct pm_payload moved;")
            checks.append(self.rule.replace("(", "_quickly(&moved, ", 1))
            traffic = TRAFFIC[self.call.kind]
            steps.insert(0, f"pm_count_payload_inline(t, ended.counter, {traffic}, moved);")
        checks.append("pm_can_end_quickly(t, now, &ended)")
        needed = "".join(f", a{number}" for number in self.needed_afterwards())
        lines.append(f"if (PM_UNLIKELY(!({' && '.join(checks)})))")
        return [*lines, f"    return ending_{self.name}(t, now, status{needed});", *steps]

    def source(self) -> str:
        head = f"static int wrap_{self.name}({self.parameters})"
        where = [
            f"uint64_t key = pm_site_key(PM_{self.call.name}, __builtin_return_address(0));",
            "uintptr_t frame = pm_frame();",
        ]
        if "hot" not in self.call.flags:
            return function(head, where + self.general())

        poll, apart = self.call.kind == "poll", "__attribute__((noinline)) static int"
        text = function(
            f"{apart} general_{self.name}({self.parameters}, uint64_t key, uintptr_t frame)",
            self.general(),
        )
        if not poll:
            needed = "".join(f", {self.types[n - 1]} a{n}" for n in self.needed_afterwards())
            parameters = f"struct pm_thread *t, uint64_t now, int status{needed}"
            text += function(f"{apart} ending_{self.name}({parameters})", self.ending())
        gate = [
            f"struct pm_thread *t = {'popmeter_preload_thread' if poll else 'pm_ready_thread()'};",
            f"if (PM_UNLIKELY({'!pm_is_usual(t)' if poll else '!t'}))",
            f"    return general_{self.name}({self.arguments}, key, frame);",
        ]
        body = self.hot_poll() if poll else self.hot_call()
        return text + function(f"PM_HOT {head}", where + gate + body)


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
