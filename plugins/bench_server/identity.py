"""Hashes that tell one server from another. A port does not: any server may have it tomorrow."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from bench_server.endpoint import Endpoint

_WEB_PORTS = (80, 443)
_OF_THE_SHELL = ("_", "OLDPWD", "SHLVL")


def address(endpoint: Endpoint) -> str:
    host = "127.0.0.1" if endpoint.host in ("localhost", "::1", "0.0.0.0") else endpoint.host
    return _digest(f"{host}:{endpoint.port}")


def started_program(command: str, port: int | None, code: str) -> str:
    return _digest(f"{_without_port(command, port)}\0{code}")


def running_program(endpoint: Endpoint, pids: Sequence[int] | None) -> str:
    """Cover what can be seen of it, alike on every machine."""
    words = ["" if endpoint.is_local() else endpoint.host, endpoint.path]
    with suppress(psutil.Error):
        words += (Path(word).name for word in psutil.Process(min(pids)).cmdline()) if pids else ()
    return _digest(_without_port(" ".join(words), endpoint.port))


def instance(endpoint: Endpoint, pids: Sequence[int] | None) -> str:
    """Cover all of how it was started. One that is out of sight is like no other run's."""
    with suppress(psutil.Error):
        if pids:
            process = psutil.Process(min(pids))
            variables = [item for item in process.environ().items() if item[0] not in _OF_THE_SHELL]
            started = ascii([process.cmdline(), process.cwd(), sorted(variables)])
            ports = {c.laddr.port for c in process.net_connections() if c.status == "LISTEN"}
            # Only the port tells apart several servers in one process.
            which = endpoint.port if len(ports) > 1 else ""
            return _digest(f"{_without_port(started, endpoint.port)}{which}")
    is_service = endpoint.port in _WEB_PORTS and not endpoint.is_local()
    return address(endpoint) if is_service else secrets.token_hex(3)


def _without_port(text: str, port: int | None) -> str:
    return re.sub(rf"(?<!\d){port}(?!\d)", "{port}", text) if port else text


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
