"""The channel between nodes and `popmeter run`: its scale, strangers, and a firewall across it."""

import json
import random
import shlex
import socket
import struct
from contextlib import ExitStack, contextmanager, suppress

import pytest
from fuzzing import built
from lab import TESTS, launcher, wait_for
from nodes import gather_simulated, on_two_nodes

BOX = "Parallel efficiency"
HELLO_BYTES, PORT_FIELD = 24, 6


@pytest.mark.slow
def test_10000_nodes_give_one_report(lab):
    run, _, released, mebibytes = gather_simulated(lab, built("gather/nodes"), 10000)
    assert (run.report["status"], run.report["nodes"], released) == ("complete", 10000, 10000)
    # The formulas of tests/unit/synthetic.h.
    useful = [1900 if rank == 80000 // 3 else 500 + rank * 7919 % 1000 for rank in range(80000)]
    run.assert_matches({"parallel": sum(useful) / 80000 / 2000, "communication": 0.95}, 1e-6)
    assert mebibytes <= 200


def test_large_parts_that_arrive_together_take_bounded_memory(lab):
    run, _, released, mebibytes = gather_simulated(lab, built("gather/nodes"), 300, 1 << 20)
    assert (run.report["status"], released) == ("complete", 300)
    assert mebibytes <= 100


@contextmanager
def waiting_supervisor(lab, argv):
    """Gives `popmeter run` and the fields of its address. It runs argv once "go" exists."""
    script = 'echo $POPMETER_SUPERVISOR; until [ -e go ]; do sleep 0.02; done; exec "$@"'
    with lab.started([*lab.front(), "sh", "-c", script, "sh", *argv]) as child:
        yield child, child.stdout.readline().strip().split(",")


def connect(fields):
    return socket.create_connection(("127.0.0.1", int(fields[PORT_FIELD], 16)), timeout=30)


def answer_to(connection):
    with suppress(ConnectionResetError):
        return connection.recv(100)
    return b""


def go_on(lab, child):
    (lab.folder / "go").touch()
    run = lab.finish(child)
    assert (run.status, run.report["status"], run.stderr.count(BOX)) == (0, "complete", 1)
    return run


def talk_to_impostor(lab, fields, program):
    """Runs a program whose gatherer does not know the secret. Gives the run and what that heard."""
    heard = []
    with socket.create_server(("127.0.0.1", 0)) as impostor:
        address = [*fields[:PORT_FIELD], f"{impostor.getsockname()[1]:x}"]
        front = [*lab.by_hand(), f"POPMETER_SUPERVISOR={','.join(address)}"]
        with lab.started([*launcher("mpich", 1), *front, *program]) as child:
            impostor.settimeout(30)
            # The reporter is kept waiting, or the run could end before its watcher has started.
            for connection in [impostor.accept()[0] for _ in ("the watcher", "the reporter")]:
                with connection:
                    hello = connection.recv(HELLO_BYTES, socket.MSG_WAITALL)
                    connection.sendall(hello)
                    heard.append(hello + answer_to(connection))
            return lab.finish(child), heard


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["mpich"])
def test_strangers_get_nothing_and_hold_nobody_up(lab, mpi, patterns):
    program = [patterns, "balanced", 2]
    with (
        waiting_supervisor(lab, [*launcher(mpi), *program]) as (child, fields),
        ExitStack() as idle,
    ):
        run, heard = talk_to_impostor(lab, fields, program)
        assert [len(said) for said in heard] == [HELLO_BYTES] * 2 and BOX in run.stderr
        lab.output.unlink()

        nearly = heard[0][:-1] + bytes([heard[0][-1] ^ 1])
        for words in (nearly, bytes(HELLO_BYTES), b"GET / HTTP/1.1\r\nHost: here\r\n\r\n"):
            with connect(fields) as stranger:
                stranger.sendall(words)
                assert answer_to(stranger) == b""
        silent = [idle.enter_context(connect(fields)) for _ in range(200)]
        assert go_on(lab, child).warnings() == []
        assert answer_to(silent[0]) == b""


@pytest.mark.asan
@pytest.mark.parametrize("mpi", ["mpich"])
def test_damaged_messages_cost_only_their_connection(lab, mpi, patterns):
    program, chance = [patterns, "balanced", 2], random.Random(11)
    with waiting_supervisor(lab, [*launcher(mpi), *program]) as (child, fields):
        hello = talk_to_impostor(lab, fields, program)[1][0]
        lab.output.unlink()
        for _ in range(300):
            with connect(fields) as node, suppress(ConnectionError):
                node.sendall(hello)
                assert len(node.recv(HELLO_BYTES, socket.MSG_WAITALL)) == HELLO_BYTES
                for _ in range(chance.randint(1, 3)):
                    sizes = [chance.choice([0, 0, 8, 100, 4000, 2**32 - 1]) for _ in range(2)]
                    kind, tasks = chance.randint(0, 7), chance.choice([-1, 0, 2, 2**31 - 1])
                    header = struct.pack(
                        "IIQQiIII", kind, chance.getrandbits(5), 1, 2, tasks, *sizes, 0
                    )
                    node.sendall(header + chance.randbytes(min(sum(sizes), 9000)))
        assert all("no report" in line for line in go_on(lab, child).warnings())


def across_networks(lab, patterns, far_node, firewall):
    """Two nodes, of which one is in another network than `popmeter run`, and their hand-overs."""
    drop = "port=$(echo $POPMETER_SUPERVISOR | cut -d, -f7); "
    drop += "ip rule add to 10.9.0.2 ipproto tcp sport $((0x$port)) blackhole; "
    script = (drop if firewall else "") + 'exec "$@"'
    argv = on_two_nodes("mpich", 2)
    for node in (0, 1):
        (lab.folder / f"node{node}").mkdir()
        enter = ["nsenter", "--net=/run/netns/far"] if node == far_node else []
        front = [*enter, "env", f"POPMETER_HANDOVER={lab.folder}/node{node}"]
        argv += [*([":"] * node), "-n", 2, *front, patterns, "imbalanced", 12]
    networks = TESTS / "gather/two_networks.sh"
    run = lab.bare([networks, *lab.front(), "sh", "-ec", script, "sh", *argv])
    assert run.status == 0 and len(run.stdout.splitlines()) == 4, run.stdout + run.stderr
    return run, sorted(lab.folder.glob("node?/*.json"))


@pytest.mark.parametrize("far_node", [0, 1])
@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_node_in_another_network_is_gathered(lab, mpi, patterns, far_node):
    run, (whole,) = across_networks(lab, patterns, far_node, firewall=False)
    assert (run.report["status"], run.stderr.count(BOX), run.warnings()) == ("complete", 1, [])
    assert json.loads(whole.read_text()) == run.report


@pytest.mark.accuracy
@pytest.mark.parametrize("far_node", [0, 1])
@pytest.mark.parametrize("mpi", ["mpich"])
def test_behind_a_firewall_the_parts_still_make_the_whole(lab, mpi, patterns, far_node):
    run, parts = across_networks(lab, patterns, far_node, firewall=True)
    assert run.report["coverage"]["ranks"] == 2 and "firewall" in " ".join(run.warnings())
    assert ("cannot be reached" in run.stderr) == (far_node == 0)
    run.report = json.loads(lab.popmeter("report", "--format=json", *parts).stdout)
    assert run.report["status"] == "complete"
    run.assert_matches(run.truth(), 0.05)
    assert run.region()["efficiency"]["serialization"] is not None


@pytest.mark.slow
@pytest.mark.parametrize("mpi", ["mpich"])
def test_each_of_many_runs_is_delivered_as_it_ends(lab, mpi, patterns):
    one = shlex.join([*launcher(mpi, 1), patterns, "balanced"])
    # A run waits only briefly for its report to reach the disk.
    saved = "until [ $(ls report*.json | wc -l) -ge $i ]; do sleep 0.05; done"
    each = f"{one} $((i % 3 + 1)); {saved}; ls report* | wc -l; ls pages"
    script = f"for i in $(seq 40); do {each}; done"
    run = lab.bare(["prlimit", "--nofile=32:32", *lab.front(), "sh", "-c", f"exec 3>&-; {script}"])
    counts = [line for line in run.stdout.splitlines() if not line.startswith("truth")]
    assert counts == [str(number + 1) for number in range(40)], run.stderr
    assert (run.stderr.count(BOX), run.warnings()) == (40, [])
    assert json.loads((lab.folder / "report.38.json").read_text())["calls"][0]["count"] == 3


@pytest.mark.parametrize("mpi", ["mpich"])
def test_without_its_gatherer_a_run_is_still_reported(lab, mpi, patterns):
    script = 'pkill -KILL -P $PPID popmeter-gather; exec "$@"'
    run = lab.monitored(["sh", "-c", script, "sh", *launcher(mpi), patterns, "balanced", 2])
    assert (run.status, run.report["status"], run.stderr.count(BOX)) == (0, "complete", 1)


@pytest.mark.parametrize("mpi", ["mpich"])
def test_a_run_that_outlives_the_command_is_reported_as_it_stands(lab, mpi):
    argv = [*launcher(mpi), lab.build("mpicc.mpich", "harmless/endings.c"), "hangs"]
    script = f"{shlex.join(argv)} >out 2>&1 & until grep -q hanging out; do sleep 0.02; done"
    with lab.started([*lab.front(), "sh", "-c", script]) as child:
        run = lab.finish(child)
        assert (run.status, run.report["status"], run.stderr.count(BOX)) == (0, "running", 1)
    wait_for(lambda: not list(lab.pages.iterdir()))
