"""`decide` on servers that were already running, whose ports say nothing of what they are."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

import pytest

from bench_server.launch import free_port
from command import ROOT, wait_for

SERVER = """
import os, sys, time
import speech_server

def speak(text):
    time.sleep(float(os.environ["SECONDS_OF_WORK"]))
    return speech_server.melody(text)

speech_server.make_server(int(sys.argv[1]), speak).serve_forever()
"""
SIZE = "--corpus short --processes 3 --sentences 2 --scenarios novel --fidelity none"
SLOW, FAST = 0.09, 0.01


@contextmanager
def server(port, seconds):
    variables = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "SECONDS_OF_WORK": str(seconds)}
    with subprocess.Popen([sys.executable, "-c", SERVER, str(port)], env=variables) as process:
        try:
            wait_for(lambda: is_open(port))
            yield
        finally:
            process.kill()


def is_open(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def decided(bench, *runs):
    """Each run is a list of labels, ports and seconds of work."""
    for number, servers in enumerate(runs):
        with ExitStack() as stack:
            for _, port, seconds in servers:
                stack.enter_context(server(port, seconds))
            items = (f"{label}server[url=http://127.0.0.1:{port}]" for label, port, _ in servers)
            bench(f"run --backends {','.join(items)} {SIZE} --out {number}.jsonl")
    return bench.json("decide 0.jsonl 1.jsonl")["overall"][0]


@pytest.mark.parametrize(("slow", "fast"), [("slow=", "fast="), ("", "")], ids=["named", "unnamed"])
def test_servers_that_swap_ports_are_still_themselves(bench, slow, fast):
    one, two = free_port(), free_port()
    overall = decided(
        bench, [(slow, one, SLOW), (fast, two, FAST)], [(slow, two, SLOW), (fast, one, FAST)]
    )
    (margin,) = overall["margins"]
    assert (overall["runs"], margin["verdict"]) == (2, "slower")
    assert overall["default"].startswith(fast.rstrip("=") or f"server[url=http://127.0.0.1:{two}]")


def test_another_server_on_the_same_port_is_another_backend(bench):
    one, two = free_port(), free_port()
    overall = decided(bench, [("", one, 0.04), ("", two, FAST)], [("", one, 0.04), ("", two, 0.12)])
    assert len(overall["margins"]) == 2
