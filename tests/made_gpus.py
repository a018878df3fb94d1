"""GPUs for a machine that has none: a stand-in NVML, an AMD sysfs tree, and rows of a record."""

import os
import re
import shutil
import subprocess

from conda import conda_package
from lab import TESTS
from portal_lab import EPOCH, make_record

USE_GPU = TESTS / "gpu/use-gpu"
GIB = 1 << 30
# NVML's index of the stand-in's /dev/nvidia0 to 3.
NVML_INDEX = (1, 3, 0, 2)


def build_nvml(folder):
    """Without a sanitizer, since it is loaded into programs with and without one."""
    library = folder / "nvml/libnvidia-ml.so.1"
    if not library.exists():
        library.parent.mkdir()
        (include,) = conda_package("cuda-nvml-dev").glob("targets/*/include")
        argv = ["gcc", "-shared", "-fPIC", f"-I{include}", TESTS / "gpu/nvml.c", "-o", library]
        subprocess.run(argv, check=True)
    return library


def own_busy_s(output):
    """What the calls of use-gpu have measured of themselves."""
    return sum(map(float, re.findall(r"^busy \d (\S+)$", output, re.M)))


class AmdTree:
    """Two GPUs after one processor. ROCm's first is renderD129, and has KFD's id 500."""

    def __init__(self, folder):
        self.root = folder / "amd"
        shutil.copytree("/sys/class", self.root / "class", symlinks=True, ignore=self.only_links)
        self.write("class/kfd/kfd/topology/nodes/0", gpu_id=0, properties="drm_render_minor 0")
        (self.root / "class/kfd/kfd/proc").mkdir()
        for node, minor in ((1, 129), (2, 128)):
            properties = f"simd_count 440\ndrm_render_minor {minor}\nhive_id 0"
            self.write(
                f"class/kfd/kfd/topology/nodes/{node}", gpu_id=500 * node, properties=properties
            )
            self.write("dri", **{f"renderD{minor}": ""})
            self.write(f"class/drm/renderD{minor}/device/drm/card{minor - 127}")
            self.set(minor, vendor="0x1002", product_name="Made-up MI", unique_id=f"abc{minor}")
            self.set(minor, gpu_busy_percent=0, mem_info_vram_used=0, mem_info_vram_total=64 * GIB)
        self.write("class/drm/renderD129/device/hwmon/hwmon3", power1_average=300_000_000)
        self.write("class/drm/renderD128/device/hwmon/hwmon4", power1_input=90_000_000)

    @staticmethod
    def only_links(folder, names):
        """The classes hold links into /sys/devices, which still work from the copy's mount."""
        if folder == "/sys/class":
            return {"drm", "kfd"}
        return [name for name in names if not os.path.islink(f"{folder}/{name}")]

    def write(self, folder, **files):
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.root / folder / name).write_text(f"{text}\n")

    def set(self, minor, **files):
        self.write(f"class/drm/renderD{minor}/device", **files)

    def use(self, minor, percent):
        """Shell commands with which a process takes a GPU."""
        process, device = "/sys/class/kfd/kfd/proc/$$", f"/sys/class/drm/renderD{minor}/device"
        return (
            f"mkdir {process}; echo 0 | tee {process}/vram_500 >{process}/vram_1000; "
            f"echo {GIB} | tee {process}/vram_{500 * (130 - minor)} >{device}/mem_info_vram_used; "
            f"printf '{percent:<3}' 1<>{device}/gpu_busy_percent"
        )

    def front(self):
        """Words to put before a command, which gets this tree as its /sys/class and /dev/dri."""
        script = """mount --bind $0/class /sys/class
            mkdir -p $0/dev; mount -t tmpfs tmpfs $0/dev; mkdir $0/dev/shm $0/dev/dri
            cp -a /dev/null /dev/urandom $0/dev; mount --bind /dev/shm $0/dev/shm
            mount --bind $0/dri $0/dev/dri; mount --rbind $0/dev /dev; exec "$@" """
        return ["unshare", "--mount", "sh", "-ec", script, self.root]


def gpu_row(index, busy=0.0, span=(0, 3600), processes=None, started=EPOCH, **more):
    """A GPU that was sampled for an hour, and `busy` for that share of the seconds of `span`."""
    first, last = span
    course = [busy * (first <= 112.5 * i < last) for i in range(32)]
    processes = int(busy > 0) if processes is None else processes
    return {
        "index": index,
        "name": "Made-up X100",
        "memory_total_bytes": 80 * GIB,
        "measured_s": 3600,
        "unmeasured_s": 0,
        "busy_s": busy * (last - first),
        "processes": processes,
        "first_busy_unix_s": started + first if busy else None,
        "last_busy_unix_s": started + last if busy else None,
        "peak_memory_bytes": 20 * GIB * processes,
        "energy_j": 3600 * (60 + 500 * sum(course) / 32),
        "timeline": {
            "started_unix_s": started,
            "bin_s": 112.5,
            "busy": course,
            "memory_bytes": [20 * GIB * bool(share) for share in course],
            "power_w": [60 + 500 * share for share in course],
        },
    } | more


def gpu_record(rows, slurm=(), **job):
    """A job of one hour on one node, in which one of its 8 cores works."""
    node = {"gpus": rows, "source": "cgroup", "cpu_s": 3600, "core_s": 3600, "program": "train"}
    return make_record(slurm={"nodes": 1, "gpus": len(rows)} | dict(slurm), node=node, **job)
