"""One HTTP request for each sentence. Whatever goes wrong with one is a `RequestFailed`."""

import hashlib
import http.client
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import (
    Device,
    Engine,
    Evidence,
    InputError,
    OptionValue,
    Output,
    RequestFailed,
    Unavailable,
    split_command,
)
from bench.audio import Encoding, decode
from bench_server import launch
from bench_server.endpoint import Endpoint

_PORT = "{port}"
_REACH_S = 10
_BLOCK_BYTES = 1 << 20
_MOST_BYTES = 256 << 20
_NOT_AUDIO = re.compile(r"text/|application/(?:\S+\+)?(?:json|xml)|audio/(?:mpeg|mp3|aac|ogg|opus)")

_SHARE_PORTS = "with `{port}` in `url` and `command` they take turns"
_OWN_MODEL = "A server has its own weights and voice, and its time includes HTTP and G2P."
_UNMARKED_END = (
    "`{label}` ends its answers by closing the connection. Unless a WAV header gives the true "
    "length, a cut stream cannot be detected, and is timed as a fast answer. Have it send chunks "
    "or a Content-Length."
)


@dataclass(frozen=True)
class _Request:
    connection: http.client.HTTPConnection
    body: bytes
    text: str


class ServerEngine(Engine):
    _server: "subprocess.Popen[bytes] | None" = None
    _software = ""
    _rate: int | None = None
    _marks_its_end = True

    def check(self) -> Device:
        options = self.context.options
        url, command = options["url"], options["command"]
        if url is None:
            raise Unavailable(
                "It has no default address.", "Give one, as in `server[url=http://127.0.0.1:8880]`."
            )
        if (_PORT in url) != (_PORT in (command or "")):
            raise InputError(f"{_PORT} must be in both `url` and `command`.", "Or in neither.")
        endpoint = Endpoint.parse(url.replace(_PORT, "1"))
        self._api_key()
        if command is None:
            if reason := endpoint.why_unreachable(_REACH_S):
                raise Unavailable(
                    f"Nothing answers at its `url`: {reason}.", "Start it, or give a `command`."
                )
            return Device(address=_address(endpoint), is_external=True, remedy="see its `command`")
        split_command(command)
        if not Path(options["folder"]).is_dir():
            raise InputError("Its `folder` does not exist.", "Correct it.")
        if _PORT in url:
            return Device(options["device"])
        launch.refuse_taken(endpoint)
        return Device(options["device"], address=_address(endpoint), remedy=_SHARE_PORTS)

    def load(self, form: Any) -> None:
        options = self.context.options
        port = str(launch.free_port()) if _PORT in options["url"] else ""
        self._endpoint = Endpoint.parse(options["url"].replace(_PORT, port))
        self._key = self._api_key()
        self._headers = {"Content-Type": "application/json", "Connection": "close"}
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
        if options["command"]:
            # Servers choose their own threads, but most runtimes heed this.
            os.environ.setdefault("OMP_NUM_THREADS", str(self.context.threads))
            words = split_command(options["command"].replace(_PORT, port))
            self._server = launch.start(words, options["folder"], self._endpoint)

    def stage(self, model_input: str) -> _Request:
        """Connect off the clock, as a client that keeps its connection would have."""
        options = self.context.options
        body = {name: options[name] for name in ("model", "voice")}
        body |= {"input": model_input, "response_format": options["format"]}
        with self._failing_as("no connection"):
            connection = self._endpoint.connect(options["stall"])
        return _Request(connection, json.dumps(body).encode(), model_input)

    def synthesize(self, request: _Request) -> Iterator[Output]:
        with closing(request.connection) as connection:
            with self._failing_as("no answer"):
                connection.request("POST", self._endpoint.path, request.body, self._headers)
                response = connection.getresponse()
            with response, self._failing_as("cut stream"):
                self._refuse_unless_audio(response, request.text)
                yield from self._samples(response)

    def evidence(self) -> Evidence:
        options = self.context.options
        settings = {name: options[name] for name in ("model", "voice", "format")}
        # One command starts another server in another checkout.
        code = os.environ.get("BENCH_REVISION") or Path(options["folder"]).resolve()
        started = options["command"] and f"{options['command']}\0{code}"
        settings["server"] = _digest(started or options["url"])
        details: dict[str, OptionValue] = {"software": self._software, "sample_rate": self._rate}
        details["marks_its_end"] = self._marks_its_end
        if self._server:
            self._raise_if_ended()
            details["OMP_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"]
        is_elsewhere = self._server and not launch.owns_port(self._endpoint.port)
        return Evidence(
            settings=settings,
            details=details,
            notes=(_OWN_MODEL,) if self._marks_its_end else (_OWN_MODEL, _UNMARKED_END),
            fallback="What answers is not a child of the command, as with `docker run`, so its "
            "memory is out of sight. Start it yourself, and give only `url`."
            if is_elsewhere
            else None,
        )

    def _samples(self, response: http.client.HTTPResponse) -> Iterator[Output]:
        options = self.context.options
        said = re.search(r"rate=([1-9]\d{3,5})\b", response.getheader("Content-Type", ""))
        bare = Encoding(int(said[1]) if said else options["rate"])
        if not response.chunked and response.length is None:  # It ends by closing, as a cut does.
            self._marks_its_end = False
        chunks = decode(
            _blocks(response),
            bare if options["format"] == "pcm" else None,
            marks_its_end=response.chunked,
            remedy="Try another `format`." if options["format"] == "pcm" else "Try `format=pcm`.",
        )
        if (first := next(chunks, None)) is None:
            raise RequestFailed("not audio", "The answer holds no samples.")
        self._rate = int(first.rate)
        yield first
        yield from chunks

    def _refuse_unless_audio(self, response: http.client.HTTPResponse, text: str) -> None:
        self._software = self._redacted(response.getheader("Server", ""))[:60]
        media_type = response.getheader("Content-Type", "").lower()
        if response.status == 200 and not _NOT_AUDIO.match(media_type):
            return
        said = " ".join(self._redacted(response.read(1 << 16).decode(errors="replace")).split())
        said = f"It said: {said}" if said and _is_fit_to_record(said, text) else ""
        if response.status == 200:
            raise RequestFailed("not audio", f"The server answered with {media_type[:60]}.", said)
        remedy = {
            401: f"Put the key in {self.context.options['key_env']}.",
            404: "Check `url`.",
            400: "Check `model`, `voice` and `format`.",
        }.get(response.status, "")
        kind = f"HTTP {response.status}"
        raise RequestFailed(kind, f"{kind}.", f"{remedy} {said}".strip())

    @contextmanager
    def _failing_as(self, kind: str) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            seconds = self.context.options["stall"]
            raise RequestFailed(
                "stall", f"No byte came for {seconds:g} s.", "If it is just slow, raise `stall`."
            ) from None
        except (OSError, http.client.HTTPException) as error:
            self._raise_if_ended()
            # Not the error's own words: those of TLS name the host.
            raise RequestFailed(kind, f"{kind.capitalize()}: {type(error).__name__}.") from None

    def _raise_if_ended(self) -> None:
        if self._server and (status := self._server.poll()) is not None:
            raise RuntimeError(f"the server ended with status {status}")

    def _api_key(self) -> str:
        name = self.context.options["key_env"]
        if not re.fullmatch(r"[A-Z0-9_]+_(?:KEY|TOKEN)", name):
            raise InputError(
                "`key_env` takes the name of a variable, ending in _KEY or _TOKEN.",
                "The value of such a one is kept out of logs.",
            )
        key = os.environ.get(name, "").strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(f"{name} holds spaces or characters outside ASCII.", "Correct it.")
        return key

    def _redacted(self, text: str) -> str:
        for private in filter(None, (self._key, self._endpoint.host)):
            text = text.replace(private, "<redacted>")
        for piece in self._endpoint.private_pieces():
            text = re.sub(rf"(?<![^\W_]){re.escape(piece)}(?![^\W_])", "<redacted>", text)
        return text


def _blocks(response: http.client.HTTPResponse) -> Iterator[bytes]:
    received = 0
    while block := response.read1(_BLOCK_BYTES):
        if (received := received + len(block)) > _MOST_BYTES:
            raise RequestFailed("endless", f"The answer passed {_MOST_BYTES >> 20} MiB.")
        yield block
    if response.length:  # `read1` raises only if the last of an answer's chunks is missing.
        raise RequestFailed("cut stream", "The answer is shorter than its Content-Length.")


def _is_fit_to_record(said: str, text: str) -> bool:
    """An error may quote part of the user's text, which the record's scrubbing would not know."""
    words = re.findall(r"[^\W_]+", text.casefold())
    phrases = (" ".join(words[start : start + 3]) for start in range(max(1, len(words) - 2)))
    plain = " ".join(re.findall(r"[^\W_]+", said.casefold()))
    is_legible = said.isprintable() and "\\u" not in said  # Escapes would hide a quotation.
    return is_legible and not any(phrase in plain for phrase in phrases)


def _address(endpoint: Endpoint) -> str:
    host = "127.0.0.1" if endpoint.host in ("localhost", "::1", "0.0.0.0") else endpoint.host
    return _digest(f"{host}:{endpoint.port}")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
