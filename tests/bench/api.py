"""What the region API costs, on two ranks of one node.

api.c takes each cost in turn, 151 times over, and keeps the medians: two reads of the cycle
counter, a begin and end pair, a send to MPI_PROC_NULL with no region open and with 100, a monitored
MPI_Allreduce of one double, and a collect. It then runs a loop of such reductions for 0.1 s at a
time, 41 times each with and without a thread on each rank that polls the node ten times a second.
The same program, compiled for TALP's calls, runs under TALP.
"""

from lab import TOP, launcher


def costs(run):
    assert run.status == 0, run.stdout + run.stderr
    return {name: float(ns) for name, ns in map(str.split, run.stdout.splitlines())}


def measure(bench):
    lab, lib = bench.lab, bench.prefix / "lib"
    flags = ["-pthread", f"-I{TOP}", f"-I{bench.prefix}/include"]
    linking = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lpopmeter"]
    ours = {}
    for mpi in bench.mpis:
        program = lab.build(f"mpicc.{mpi}", "bench/api.c", *flags, *linking)
        ns = ours[mpi] = costs(lab.monitored([*launcher(mpi), program]))
        for what, name in (
            ("begin and end", "pair"),
            ("collect", "collect"),
            ("poll of the node", "poll_node"),
        ):
            bench.figure(f"{mpi}: {what}", ns[name], "ns")
        for what, name, base, limit in (
            ("begin and end / two counter reads", "pair", "reads", 2),
            ("MPI call with 100 regions open / with none", "call_amid_open", "call", 1.05),
            ("collect / small MPI_Allreduce", "collect", "allreduce", 3),
        ):
            bench.figure(f"{mpi}: {what}", ns[name] / ns[base], "x", at_most=limit)
        bench.figure(
            f"{mpi}: job polled 10 times a second / unpolled", ns["slowdown"], "x", at_most=1.02
        )

    if "mpich" in ours and (talp := bench.talp.get("mpich")):
        program = lab.build("mpicc.mpich", "bench/api.c", *flags, "-DTALP")
        under = ["env", f"LD_PRELOAD={talp}", "DLB_ARGS=--talp --talp-summary=none"]
        ns = costs(lab.bare([*launcher("mpich"), *under, program]))
        for what, name in (("begin and end", "pair"), ("collect", "collect")):
            bench.figure(f"TALP: {what}", ns[name], "ns")
            bench.figure(f"TALP: {what} / popmeter's", ns[name] / ours["mpich"][name], "x")
        bench.figure(
            "TALP: MPI call with 100 regions open / with none",
            ns["call_amid_open"] / ns["call"],
            "x",
        )
