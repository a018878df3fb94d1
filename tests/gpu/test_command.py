"""`popmeter run` on the GPUs that its command can see, which also tries the sampler's faults."""

import json
import os
import re
import shlex

import pytest
from lab import launcher, wait_for
from made_gpus import GIB, USE_GPU, AmdTree, build_nvml, own_busy_s

pytestmark = pytest.mark.untimed


class Command:
    def __init__(self, lab):
        self.lab, self.state = lab, lab.folder / "gpus"
        self.state.mkdir()
        self.file = lab.folder / "report.gpus.json"
        # As a container finds NVML.
        lab.env |= {"MADE_GPUS": self.state, "LD_LIBRARY_PATH": build_nvml(lab.programs).parent}

    def set(self, index, word):
        (self.state / f"state.{index}").write_text(word)

    def run(self, script, front=(), **env):
        self.file.unlink(missing_ok=True)
        script = script.replace("use-gpu", shlex.quote(str(USE_GPU)))
        self.done = self.lab.bare([*front, *self.lab.front(), "sh", "-c", script], 30, **env)
        self.box = " ".join(re.sub("[│|]", " ", self.done.stderr).split())
        return json.loads(self.file.read_text()) if self.file.exists() else None


@pytest.fixture
def command(lab):
    return Command(lab)


def devices(account):
    """NVML's index of each GPU, from its UUID."""
    return [gpu["uuid"] and int(gpu["uuid"][6]) for gpu in account["per_gpu"]]


@pytest.mark.accuracy
def test_busy_time_memory_and_energy_of_one_of_two(command):
    command.set(1, "old")
    account = command.run("use-gpu 3 100 2 40 2 100 2; exit 7", CUDA_VISIBLE_DEVICES="3,1")
    used, unused = account["per_gpu"]
    elapsed = account["elapsed_s"]
    assert command.done.status == 7 and not command.done.warnings() and devices(account) == [3, 1]
    assert used["busy_s"] == pytest.approx(own_busy_s(command.done.stdout), abs=0.05 * elapsed)
    assert [used["timeline"]["busy"][i] for i in (5, 16, 27)] == [1, 0.4, 1]
    assert (used["processes"], used["peak_memory_bytes"]) == (1, 1.5 * GIB)
    assert (unused["busy_s"], unused["processes"], unused["peak_memory_bytes"]) == (0, 0, 0)
    # The stand-in's counter gives 100 W. Where there is none, its power of 250 W is added up.
    assert [gpu["energy_j"] / elapsed for gpu in (used, unused)] == pytest.approx([100, 250], 0.1)
    assert account["gpu_hours"] == pytest.approx(2 * elapsed / 3600)
    assert "Only 1 of the 2 GPUs was used" in command.box and "--gpus" not in command.box


@pytest.mark.asan
@pytest.mark.tsan
def test_a_command_that_never_opens_its_gpus(command):
    account = command.run("sleep 2.1")
    assert (account["gpus"], account["gpus_unused"], account["gpu_hours_used"]) == (4, 4, 0)
    assert "All 4 GPUs ran nothing" in command.box and "no process opened them" in command.box


def test_an_mpi_run_has_both_boxes(command, lab):
    program = lab.build("mpicc.mpich", "mpi/patterns.c")
    rank = f"use-gpu 0 50 2.2; exec {program} balanced 1"
    command.run(shlex.join([*launcher("mpich"), "sh", "-c", rank]))
    assert command.done.report["ranks"] == 2
    assert re.search("Parallel efficiency.*Only 1 of the 4 GPUs was used", command.box)
    assert re.search(r"The 2 processes on \S+ all chose device 0", command.box)


@pytest.mark.parametrize(
    "visible, states, wanted",
    [
        ("2,0,-1,1", {}, [2, 0]),
        ("GPU-ab3, GPU-ab1", {}, [3, 1]),
        ("1", {0: "hidden", 1: "hidden"}, [3]),
        ("1", {3: "small"}, "CUDA_DEVICE_ORDER is not PCI_BUS_ID"),
        ("MIG-1234", {0: "mig"}, "a MIG slice"),
        ("0", {0: "mig"}, "a MIG slice"),
        ("2", {2: "lost"}, "the driver has lost the device"),
        ("2", {2: "error"}, "the driver gave an error"),
        ("", {}, None),
        ("GPU-ab", {}, None),
        ("0", {"init": "error"}, None),
        ("0", {"init": "hang"}, None),
    ],
)
def test_which_gpus_it_can_see(command, visible, states, wanted):
    for index, word in states.items():
        command.set(index, word)
    account = command.run(
        "until [ -e gpus/calls ]; do sleep 0.02; done; sleep 0.4", CUDA_VISIBLE_DEVICES=visible
    )
    if isinstance(wanted, str):
        assert wanted in account["gpus_not_measured_because"] and wanted in command.box
        assert account["gpu_efficiency"] is None and account["gpu_hours_lost"] == 0
    else:
        assert (account and devices(account)) == wanted
        assert ("GPU-hours" in command.box) == bool(wanted)


def test_only_the_commands_own_work_counts(command, lab):
    command.set(1, "display")
    with lab.started([USE_GPU, 0, 100, 20]):
        wait_for(lambda: list(command.state.glob("use.0.*")))
        account = command.run("env -i MADE_GPUS=$MADE_GPUS use-gpu 2 100 2.1; true")
    shared, drawn_on, own, _ = account["per_gpu"]
    assert "another job or program" in shared["not_measured"]
    assert [shared[key] for key in ("busy_s", "energy_j", "timeline")] == [None] * 3
    assert drawn_on["busy_s"] == 0 and own["busy_share"] > 0.7


@pytest.mark.accuracy
@pytest.mark.parametrize("fault, seconds", [("lost", 2), ("hang", 5.5)])
def test_a_gpu_that_fails_midway_keeps_what_was_measured(command, fault, seconds):
    script = f"use-gpu 0 100 2; echo {fault} >gpus/state.0; sleep {seconds}"
    account = command.run(script, CUDA_VISIBLE_DEVICES="0")
    (gpu,) = account["per_gpu"]
    assert (gpu["busy_s"], gpu["unmeasured_s"]) == pytest.approx((2, seconds), abs=0.4)
    assert account["advice"] == [] and "were not measured, because the driver" in command.box
    sampler = int((command.state / "calls").read_text())
    wait_for(lambda: not os.path.exists(f"/proc/{sampler}/fd/0"))


def test_it_can_be_switched_off(command, lab):
    (lab.folder / "conf").write_text("[gpu]\nenabled = off\n")
    for env in ({"POPMETER": "off"}, {"POPMETER_CONFIG": "conf"}):
        assert command.run("sleep 0.3", **env) is None
    assert not (command.state / "calls").exists()
    assert command.run("sleep 1", POPMETER_BOX="off") and "GPU" not in command.box


@pytest.fixture
def amd(command):
    del command.lab.env["LD_LIBRARY_PATH"]
    return AmdTree(command.lab.folder)


@pytest.mark.asan
@pytest.mark.accuracy
def test_amds_gpus_are_read_from_sysfs(command, amd):
    amd.set(128, gpu_busy_percent=2)
    account = command.run(f"{amd.use(129, 70)}; sleep 3", amd.front())
    used, unused = account["per_gpu"]
    assert (used["uuid"], used["name"], unused["uuid"]) == (
        "GPU-abc129",
        "Made-up MI",
        "GPU-abc128",
    )
    assert used["busy_share"] == pytest.approx(0.7, abs=0.05) and unused["busy_s"] == 0
    assert (used["peak_memory_bytes"], used["memory_total_bytes"]) == (GIB, 64 * GIB)
    watts = [gpu["energy_j"] / account["elapsed_s"] for gpu in (used, unused)]
    assert watts == pytest.approx([300, 90], rel=0.05) and "Only 1 of the 2" in command.box


def test_which_of_amds_gpus_it_can_see_and_their_faults(command, amd):
    def seen(**env):
        rows = command.run("sleep 0.7", amd.front(), **env)["per_gpu"]
        return [gpu["not_measured"] if gpu["busy_s"] is None else gpu["uuid"] for gpu in rows]

    assert seen(ROCR_VISIBLE_DEVICES="1") == seen(HIP_VISIBLE_DEVICES="1") == ["GPU-abc128"]
    assert seen(ROCR_VISIBLE_DEVICES="GPU-abc128,0", CUDA_VISIBLE_DEVICES="1") == ["GPU-abc129"]
    amd.set(128, gpu_busy_percent="")
    amd.set(129, current_compute_partition="CPX")
    assert [text.split()[-1] for text in seen()] == ["own", "error"]
    (amd.root / "dri/renderD129").unlink()
    amd.write("class/drm/renderD128/device/power", runtime_status="suspended")
    assert seen() == ["GPU-abc128"]
