"""The cluster repeats a command only after Open MPI's own crash, so it hides no fault of ours."""

import signal

import pytest
from cluster import NULL_CALL, is_known_crash

FROM = "fault: null call in MPI_Init from "
KNOWN = FROM + "/usr/lib/openmpi/lib/openmpi3/mca_btl_tcp.so\n"
OURS = FROM + "/opt/lib/popmeter/monitor-openmpi.so\n"
UNNAMED = "Failing at address: (nil)\n[ 0] libc.so.6(+0x3c050)\n*** End of error message ***\n"


@pytest.mark.parametrize(
    ("stderr", "known"),
    [
        (KNOWN + "srun: error: n1: task 1: Segmentation fault\n", True),
        (KNOWN * 2, True),
        ("", False),
        (UNNAMED, False),
        (OURS, False),
        (KNOWN + OURS, False),
        (KNOWN + "fault: at (nil)\n", False),
    ],
)
def test_the_rule(stderr, known):
    assert is_known_crash(stderr) == known


@pytest.mark.parametrize("initialized", [False, True])
def test_a_null_call_of_a_program_is_not_rerun(lab, initialized):
    source = lab.folder / f"calls_null_{initialized}.c"
    start = "MPI_Init(0, 0);" if initialized else ""
    source.write_text(
        f"#include <mpi.h>\nint (*volatile f)(void);\nint main(void) {{ {start} return !f(); }}\n"
    )
    program = lab.build("mpicc.openmpi", source, NULL_CALL)
    with lab.started([program]) as child:
        stderr = child.communicate(timeout=60)[1]
    assert child.returncode == -signal.SIGSEGV
    assert ("fault: at (nil)" if initialized else FROM + program) in stderr
    assert not is_known_crash(stderr)
