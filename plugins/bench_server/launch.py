"""Starts a server as the worker's child, so that it is measured and ended with the worker."""

import atexit
import http.client
import os
import socket
import subprocess
import time
from contextlib import closing, suppress

import psutil

from bench import Unavailable
from bench_server.endpoint import Endpoint

_POLL_S = 0.01
_ANSWER_S = 5
_EXIT_GRACE_S = 5


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def refuse_taken(endpoint: Endpoint) -> None:
    if endpoint.why_unreachable(_ANSWER_S) is None:
        raise Unavailable(
            f"Port {endpoint.port} is taken, so another server would be measured.",
            "Stop that one, or write {port} in `url` and `command`.",
        )


def start(words: list[str], folder: str, endpoint: Endpoint) -> "subprocess.Popen[bytes]":
    """Return once it answers. `--timeout` bounds the wait."""
    refuse_taken(endpoint)
    try:
        server = subprocess.Popen(words, cwd=folder, env=os.environ | {"PWD": folder})
    except OSError as error:
        raise Unavailable(
            f"Its command cannot be started: {error.strerror}.", "Check `command` and `folder`."
        ) from None
    atexit.register(_stop)
    while not _is_ready(endpoint):
        if server.poll() is not None:
            raise RuntimeError(
                f"the command ended with status {server.returncode} before it served"
            )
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


def _is_ready(endpoint: Endpoint) -> bool:
    """Any answer will do, "not found" included, except the one that means "still loading"."""
    try:
        with closing(endpoint.connect(_ANSWER_S)) as connection:
            connection.request("GET", "/health")
            response = connection.getresponse()
            response.read(1 << 16)
    except (OSError, http.client.HTTPException):
        return False
    if response.status in (502, 503, 504):
        time.sleep(5 * _POLL_S)  # Each answer costs it some time.
    return response.status not in (502, 503, 504)


def _stop() -> None:
    """Ask nicely, so that it can write out its disk caches. The runner ends whatever stays."""
    family = psutil.Process().children(recursive=True)
    for process in family:
        with suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(family, _EXIT_GRACE_S)
