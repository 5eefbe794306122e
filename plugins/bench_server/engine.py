"""Checks the options, starts the server if asked, and hands requests to its protocol's client."""

import os
import subprocess
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bench import (
    BenchError,
    Device,
    Encoded,
    Engine,
    Evidence,
    Feed,
    InputError,
    Unavailable,
    split_command,
)
from bench_server import identity, launch, request
from bench_server.client import Client
from bench_server.decoding import compressed
from bench_server.endpoint import Endpoint
from bench_server.http_client import HttpClient

_PORT = "{port}"
_REACH_S = 10
_MOST_AT_ONCE = 2048

_SHARE_PORTS = "with `{port}` in `url` and `command` they take turns"
_OWN_MODEL = "A server has its own weights and voice, and its time includes %s and text processing."
_NOT_A_CHILD = (
    "What answers is not a child of the command, as with `docker run`, so its memory is out of "
    "sight. Start it yourself, and give only `url`."
)


class ServerEngine(Engine):
    _server: "subprocess.Popen[bytes] | None" = None
    _client: Client

    def check(self) -> Device:
        options = self.context.options
        url, command = options["url"], options["command"]
        if url is None:
            raise Unavailable(
                "It has no default address.", "Give one, as in `server[url=http://127.0.0.1:8880]`."
            )
        if (_PORT in url) != (_PORT in (command or "")):
            raise InputError(f"{_PORT} must be in both `url` and `command`.", "Or in neither.")
        endpoint = self._new_client(url.replace(_PORT, "1")).endpoint
        if command is None:
            if reason := endpoint.why_unreachable(_REACH_S):
                raise Unavailable(
                    f"Nothing answers at its `url`: {reason}.", "Start it, or give a `command`."
                )
            pids = _listeners(endpoint)
            return Device(
                address=identity.address(endpoint),
                is_external=True,
                remedy="see its `command`",
                pids=pids,
                instance=identity.instance(endpoint, pids),
            )
        split_command(command)
        if not Path(options["folder"]).is_dir():
            raise InputError("Its `folder` does not exist.", "Correct it.")
        if _PORT in url:
            return Device(options["device"])
        launch.refuse_taken(endpoint)
        return Device(options["device"], address=identity.address(endpoint), remedy=_SHARE_PORTS)

    def load(self, form: Any) -> None:
        options = self.context.options
        port = str(launch.free_port()) if _PORT in options["url"] else ""
        self._client = self._new_client(options["url"].replace(_PORT, port))
        if options["command"]:
            # Servers choose their own threads, but most runtimes heed this.
            os.environ.setdefault("OMP_NUM_THREADS", str(self.context.threads))
            words = split_command(options["command"].replace(_PORT, port))
            launch.refuse_taken(self._client.endpoint)
            self._server = launch.start(words, options["folder"], self._client.is_listening)

    def concurrency(self) -> int:
        return _MOST_AT_ONCE

    def stage(self, model_input: str) -> str:
        return model_input

    def synthesize(self, text: str) -> Encoded:
        """Connecting is timed: a listener waits for it, and a busy server queues there too."""
        return self._client.speak(text)

    def takes_pieces(self) -> bool:
        return bool(self.context.options["feed"]) and self._client.takes_pieces()

    def feed(self, pieces: Feed) -> Encoded:
        return self._client.feed(pieces)

    def hang_up(self) -> None:
        self._client.hang_up()

    def evidence(self) -> Evidence:
        client, details = self._client, dict(self._client.details)
        if self._server:
            self._raise_if_ended()
            details["OMP_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"]
        is_elsewhere = self._server and not launch.owns_port(client.endpoint.port)
        return Evidence(
            settings=self.settings(),
            details=details,
            notes=(_OWN_MODEL % client.protocol, *client.notes),
            fallback=_NOT_A_CHILD if is_elsewhere else None,
        )

    def settings(self) -> dict[str, Any]:
        options = self.context.options
        settings = {name: options[name] for name in ("model", "voice", "format")}
        settings |= {f"body.{name}": text for name, text in request.typed(options, "body.").items()}
        settings |= {name: False for name in ("stream", "feed") if not options[name]}
        return settings | {"server": self._program}

    @cached_property
    def _program(self) -> str:
        options = self.context.options
        endpoint = Endpoint.parse(options["url"].replace(_PORT, "1"))
        if not options["command"]:
            return identity.running_program(endpoint, _listeners(endpoint))
        # One command starts another server in another checkout.
        code = os.environ.get("BENCH_REVISION") or Path(options["folder"]).resolve()
        port = None if _PORT in options["url"] else endpoint.port
        return identity.started_program(options["command"], port, str(code))

    def _new_client(self, url: str) -> Client:
        options = self.context.options
        is_compressed = options["format"] in compressed.FORMATS
        if (scheme := Endpoint.parse(url).scheme).startswith("ws"):
            if is_compressed:
                raise InputError("A WebSocket is always asked for PCM.", "Leave out `format`.")
            if find_spec("websockets") is None:
                raise Unavailable(
                    "A ws:// `url` takes `websockets`.", "Run `pip install websockets`."
                )
            from bench_server.websocket_client import WebSocketClient

            return WebSocketClient(options, url, self._raise_if_ended)
        if scheme != "tcp":
            if is_compressed and not compressed.is_available():
                raise Unavailable(f"`format={options['format']}` takes PyAV.", compressed.INSTALL)
            return HttpClient(options, url, self._raise_if_ended)
        if is_compressed or request.typed(options, "header.") or not options["stream"]:
            raise InputError(
                "Wyoming always streams PCM, and has no headers.",
                "Leave out `format`, `stream` and `header.NAME`.",
            )
        request.further_fields(options)
        if find_spec("wyoming") is None:
            raise Unavailable(
                "A tcp:// `url` takes Wyoming's package.", "Run `pip install 'wyoming>=1.11'`."
            )
        from bench_server.wyoming_client import WyomingClient

        return WyomingClient(options, url, self._raise_if_ended)

    def _raise_if_ended(self) -> None:
        if self._server and (status := self._server.poll()) is not None:
            raise BenchError(f"The server ended with status {status}.")


def _listeners(endpoint: Endpoint) -> tuple[int, ...] | None:
    return launch.listeners(endpoint.port) if endpoint.is_local() else ()
