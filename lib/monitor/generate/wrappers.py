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

    @property
    def signature(self) -> dict[str, str]:
        """The members of a pm_signature, for a call that is remembered."""
        if "hot" not in self.call.flags or self.call.kind == "poll":
            return {}
        used = [int(number) for number in re.findall(r"\$(\d+)", self.call.rule)]
        if not used and not self.synchronizes:
            return {}
        members = dict(zip(("count", "type", "rank"), used))
        members["comm"] = self.types.index("MPI_Comm") + 1
        return {member: f"a{number}" for member, number in members.items()}

    def ending(self) -> list[str]:
        """What follows a call that is counted."""
        lines = ["struct pm_ended ended = pm_end(t, pm_now());", "(void)ended;"]
        moves = self.rule and not self.call.flags & {"persistent", "frees"}
        alike = ["!status"]
        if moves:
            lines += [
                f"struct pm_payload moved = status ? PM_NO_PAYLOAD : {self.rule};",
                f"pm_count_payloads(t, ended.counter, {TRAFFIC[self.call.kind]}, moved, 1);",
            ]
        if moves and self.call.kind == "collective":  # a trace reads their bytes from the counter
            alike.append("!pm_rank.followed")
        if self.synchronizes:
            waited = "moved.bytes > 0" if moves else "!status"
            arguments = f"t, &ended, PM_{self.call.name}, {self.last}, {waited}"
            lines += [f"bool counts = pm_synchronized({arguments});", "(void)counts;"]
            alike.append("counts")
        if self.signature:
            members = ", ".join(f".{name} = {value}" for name, value in self.signature.items())
            payload = "moved" if moves else "PM_NO_PAYLOAD"
            arguments = f"t, ended.counter, (struct pm_signature){{{members}}}, {payload}"
            lines.append(f"if ({' && '.join(alike)}) pm_remember({arguments});")
        return lines

    def general(self) -> list[str]:
        if self.call.kind == "poll":
            return [
                "struct pm_thread *t = pm_poll_enter(key, frame);",
                self.forward,
                f"if (t) pm_poll_leave(t, status, status || {self.rule});",
            ]
        lines = [f"{self.rule};"] if self.rule and "frees" in self.call.flags else []
        lines += ["struct pm_thread *t = pm_enter(key, frame);", self.forward]
        lines += ["if (t) {", *self.ending(), "}"]
        if self.rule and "persistent" in self.call.flags:
            lines.append("if (!status && (t = pm_idle_thread()))")
            traffic = TRAFFIC[self.call.kind]
            lines.append(f"    pm_request_made(t, *{self.last}, {traffic}, {self.rule});")
        return lines

    def unless(self, *conditions: str) -> list[str]:
        failed = " || ".join(f"PM_UNLIKELY(!({condition}))" for condition in conditions)
        return [f"if ({failed}) goto general;"]

    def timed_forward(self, lane: str) -> list[str]:
        begin = f"pm_begin(t, {lane}, key, frame, pm_cycle_counter());"
        return [begin, self.forward, "uint64_t now = pm_cycle_counter();"]

    def hot_poll(self) -> list[str]:
        failed = f"PM_LIKELY(!status) && PM_LIKELY(!{self.rule})"
        outcome = f"status, status || {self.rule}"
        return [
            "struct pm_thread *t = popmeter_preload_thread;",
            *self.unless("pm_is_usual(t)"),
            "if (PM_LIKELY(t->polling.skip)) {",
            "    pm_untimed_begin(t, key, frame);",
            f"    {self.forward}",
            f"    if ({failed} && pm_untimed_end_quickly(t)) return 0;",
            f"    return pm_poll_leave(t, {outcome});",
            "}",
            *self.timed_forward("t->lane"),
            f"if ({failed} && pm_spin_quickly(t, now)) return 0;",
            f"status = pm_poll_end(t, now, {outcome});",
        ]

    def hot_call(self, resized: bool = False) -> list[str]:
        """With `resized`, for a remembered call that comes with another count."""
        lines = ["struct pm_thread *t = &pm_first_thread;", *self.unless("pm_is_ready()")]
        timed = self.timed_forward("pm_rank.page->lanes")
        if not self.signature:
            return [*lines, *timed, "if (!pm_end_quickly(t, t->lane, now, 0)) pm_end(t, now);"]
        read = {"comm": "PM_LOAD", "type": "PM_OWN"}
        same = {
            name: f"{read[name]}(repeat->{name}) == (uintptr_t){value}"
            if name in read
            else f"repeat->{name} == {value}"
            for name, value in self.signature.items()
        }
        rank, synchronizes = self.signature.get("rank", 0), int(self.synchronizes)
        if resized:
            count, traffic = self.signature["count"], TRAFFIC[self.call.kind]
            same["count"] = f"pm_repeat_can_resize(repeat, {count}, {synchronizes})"
            timed.append(f"pm_repeat_resize(repeat, {count}, {traffic});")
        return [
            *lines,
            f"struct pm_repeat *repeat = pm_repeat_for(pm_rank.page, key, {rank});",
            *self.unless("repeat->key == key", *same.values()),
            *timed,
            f"status = pm_repeat_end(status, repeat, now, {synchronizes});",
        ]

    def apart(self, stage: str, lines: list[str]) -> str:
        """A function for the cases that the stage before it leaves."""
        head = f"{stage}_{self.name}({self.parameters}, uint64_t key, uintptr_t frame)"
        return function(f"__attribute__((noinline)) static int {head}", lines)

    def otherwise(self, stage: str, frame: str) -> list[str]:
        return [
            "return status;",
            'general: __asm__ volatile("" : "+r"(key)); /* keeps the rest off the usual path */',
            f"status = {stage}_{self.name}({self.arguments}, key, {frame});",
        ]

    def source(self) -> str:
        head = f"static int wrap_{self.name}({self.parameters})"
        where = [
            f"uint64_t key = pm_site_key(PM_{self.call.name}, __builtin_return_address(0));",
            "uintptr_t frame = pm_frame();",
        ]
        if "hot" not in self.call.flags:
            return function(head, where + self.general())
        slower, stage = self.apart("general", self.general()), "general"
        if "count" in self.signature:
            slower += self.apart("resized", self.hot_call(True) + self.otherwise(stage, "frame"))
            stage = "resized"
        body = self.hot_poll() if self.call.kind == "poll" else self.hot_call()
        body += self.otherwise(stage, "pm_frame()")
        return slower + function(f"PM_HOT {head}", where + body)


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
