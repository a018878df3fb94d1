"""The modulefile, under Lmod and under Environment Modules."""

import subprocess

import pytest

BOX = "Parallel efficiency"


def environment_modules(folder):
    """Debian's packages of the two tools conflict, so this one is only unpacked."""
    root = folder / "environment-modules"
    if not root.exists():
        subprocess.run(["apt-get", "-qq", "download", root.name], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", *folder.glob(f"{root.name}_*.deb"), root], check=True)
    (program,) = root.glob("usr/lib/*/modulecmd.tcl")
    return f'module() {{ eval "$(tclsh {program} bash "$@")"; }}'


@pytest.fixture(params=["lmod", "environment-modules"])
def setup(request, cluster):
    if request.param == "lmod":
        start = ". /usr/share/lmod/lmod/init/bash"
    else:
        start = environment_modules(cluster.folder)
    return f"export MODULEPATH={cluster.prefix}/share/modulefiles PATH=/usr/bin:/bin\n{start}\n"


@pytest.mark.parametrize("plugin", [True, False])
def test_module_load_and_plain_srun(cluster, app, setup, plugin):
    cluster.configure(slurm={"default": "off"})
    cluster.plug(plugin)
    script = f"srun {app}; module load popmeter; srun {app}; module unload popmeter; srun {app}"
    job = cluster.submit(setup + script, "-N2", "-n2")
    output = cluster.job_output(job)
    assert (output.count("ranks 2\n"), output.count(BOX)) == (3, 1)
    assert f"?job={job}&" in output
    assert [report["job"]["step"] for report in cluster.delivered(job)] == ["1"] * plugin


def test_the_module_counts_with_export_none(cluster, setup):
    cluster.configure(slurm={"default": "off"})
    script = "module load popmeter; srun --export=NONE /usr/bin/printenv LD_PRELOAD"
    preload = cluster.output("bash", "-c", setup + script)
    assert preload == f"{cluster.prefix}/lib/libpopmeter-preload.so"


@pytest.mark.parametrize("own", [{}, {"LD_PRELOAD": "libm.so.6", "MANPATH": "/a:/b"}])
def test_unloading_restores_the_environment(cluster, setup, own):
    script = "env; echo ===; module load popmeter; which popmeter; env; echo ===; "
    output = cluster.output("bash", "-c", setup + script + "module unload popmeter; env; :", **own)
    before, loaded, after = (
        {
            line
            for line in part.splitlines()
            if line and not line.startswith(("_", "LMOD", "MODULE"))
        }
        for part in output.split("===")
    )
    preloads = [
        *filter(None, [own.get("LD_PRELOAD")]),
        f"{cluster.prefix}/lib/libpopmeter-preload.so",
    ]
    assert {f"LD_PRELOAD={':'.join(preloads)}", f"{cluster.prefix}/bin/popmeter"} <= loaded
    assert after == before
