"""Runs over two nodes, which here are two host names on one machine, and over simulated ones."""

from lab import TESTS

SHELL = TESTS / "mpi/node_shell.sh"


def on_two_nodes(mpi, slots=1):
    hosts = f"one:{slots},two:{slots}"
    if mpi == "mpich":
        start = ["mpiexec.mpich", "-launcher", "ssh", "-launcher-exec", SHELL, "-hosts", hosts]
        return [*start, "-localhost", "127.0.0.1", "-genv", "UCX_TLS", "sysv,self"]
    settings = {
        "plm_rsh_agent": SHELL,
        "plm_rsh_no_tree_spawn": 1,
        "if_base_do_not_resolve": 1,
        "btl": "self,tcp",
        "btl_tcp_if_include": "lo",
        "oob_tcp_if_include": "lo",
    }
    words = [word for setting in settings.items() for word in ("--mca", *setting)]
    return ["mpiexec.openmpi", *words, "--bind-to", "none", "--host", hosts]


def gather_simulated(lab, program, count, padding=0):
    """Gives the run, its seconds, the nodes that were released, and the gatherer's peak in MiB."""
    peak = "awk '/VmHWM/ {print $2 / 1024}' /proc/$(pgrep -P $PPID popmeter-gather)/status"
    script = f"{program} {count} {padding} {lab.output} && {peak}"
    run = lab.bare([lab.command, "run", "sh", "-c", script])
    assert run.status == 0, run.stderr
    seconds, released, mebibytes = run.stdout.split()
    return run, float(seconds), int(released), float(mebibytes)
