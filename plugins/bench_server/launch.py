"""Starts a server as the worker's child, so that it is measured and ended with the worker."""

import atexit
import ctypes
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from bench import BenchError, Unavailable
from bench_server.endpoint import Endpoint

_POLL_S = 0.01
_ANSWER_S = 5
_EXIT_GRACE_S = 5
_PR_SET_CHILD_SUBREAPER = 36
_FORWARDERS = re.compile(r"docker|rootless|slirp|pasta|conmon|gvproxy|wslrelay")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def refuse_taken(endpoint: Endpoint) -> None:
    if endpoint.why_unreachable(_ANSWER_S) is None:
        raise Unavailable(
            f"Port {endpoint.port} is taken, so another server would be measured.",
            "Stop that one, or write {port} in `url` and `command`.",
        )


def start(
    words: list[str], folder: str, is_listening: Callable[[], bool]
) -> "subprocess.Popen[bytes]":
    """Return once it answers. `--timeout` bounds the wait."""
    _adopt_orphans()
    try:
        # Or a server that crashes would take its last words with it.
        variables = os.environ | {"PWD": folder, "PYTHONUNBUFFERED": "1"}
        server = subprocess.Popen(words, cwd=folder, env=variables)
    except OSError as error:
        raise Unavailable(
            f"Its command cannot be started: {error.strerror}.", "Check `command` and `folder`."
        ) from None
    atexit.register(_stop)
    while not is_listening():
        if server.poll() is not None:
            raise BenchError(f"Its command ended with status {server.returncode} before it served.")
        time.sleep(_POLL_S)
    return server


def owns_port(port: int) -> bool:
    """Whether a descendant listens there. One in a container is the container daemon's."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            listening = (c for c in process.net_connections() if c.status == psutil.CONN_LISTEN)
            if any(connection.laddr.port == port for connection in listening):
                return True
    return False


def listeners(port: int) -> tuple[int, ...] | None:
    """Return the processes that serve there, or None for another user's or a container's."""
    try:
        listening = (c for c in psutil.net_connections("tcp") if c.status == psutil.CONN_LISTEN)
        pids = {c.pid for c in listening if c.laddr and c.laddr.port == port and c.pid}
        if not pids or any(_FORWARDERS.search(psutil.Process(pid).name()) for pid in pids):
            return None
    except psutil.Error:
        return None
    return tuple(pids)


def _adopt_orphans() -> None:
    """Under a wrapper that ends first, a server's CPU time would pass for another program's."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _stop() -> None:
    """Ask nicely, so that it can write out its disk caches. The runner ends whatever stays."""
    family = psutil.Process().children(recursive=True)
    for process in family:
        with suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(family, _EXIT_GRACE_S)
