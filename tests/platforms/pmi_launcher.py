"""A launcher that popmeter knows nothing about. It speaks version 1 of the PMI protocol.

Usage: pmi_launcher.py HOST,HOST... COMMAND..., with a host name for each rank, or - for this one.
"""

import os
import socket
import subprocess
import sys
import threading

hosts, command = sys.argv[1].split(","), sys.argv[2:]
barrier = threading.Barrier(len(hosts))
store = {"PMI_process_mapping": f"(vector,(0,1,{len(hosts)}))"}


def answer(cmd, key=None, value=None, **_):
    if cmd == "put":
        store[key] = value
    if cmd == "barrier_in":
        barrier.wait()
    return {
        "init": "response_to_init pmi_version=1 pmi_subversion=1 rc=0",
        "get_maxes": "maxes kvsname_max=256 keylen_max=64 vallen_max=1024",
        "get_appnum": "appnum appnum=0",
        "get_universe_size": f"universe_size size={len(hosts)}",
        "get_my_kvsname": f"my_kvsname kvsname=store{os.getpid()}",
        "put": "put_result rc=0",
        "get": f"get_result rc=0 value={store[key]}" if key in store else "get_result rc=-1",
        "barrier_in": "barrier_out",
        "finalize": "finalize_ack",
    }[cmd]


def serve(connection):
    for line in connection.makefile():
        request = dict(word.split("=", 1) for word in line.split())
        connection.sendall(f"cmd={answer(**request)}\n".encode())


def start(rank, host):
    ours, theirs = socket.socketpair()
    env = {"PMI_FD": theirs.fileno(), "PMI_RANK": rank, "PMI_SIZE": len(hosts)}
    front = [] if host == "-" else ["unshare", "--uts", "sh", "-c", 'hostname $0; exec "$@"', host]
    threading.Thread(target=serve, args=[ours], daemon=True).start()
    with theirs:
        settings = [f"{name}={value}" for name, value in env.items()]
        return subprocess.Popen(["env", *settings, *front, *command], pass_fds=[theirs.fileno()])


ranks = [start(rank, host) for rank, host in enumerate(hosts)]
sys.exit(max(abs(rank.wait()) for rank in ranks))
