"""One HTTP request for each sentence. `http.client` follows no redirect and uses no proxy."""

import json
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection

from bench import Encoded, Options, RequestFailed
from bench_server import request
from bench_server.client import Client
from bench_server.decoding.answer import Answer, limited
from bench_server.quoting import known_media_type, known_software, quote

_BLOCK_BYTES = 1 << 20
_ERROR_BYTES = 1 << 16
_LOADING = (502, 503, 504)
_REFUSED_FIELDS = (400, 422)
_RETRY_S = 0.05  # Each answer costs a loading server some time.
_RUNNING_SERVER_LOADS_S = 10

_UNMARKED_END = (
    "`{label}` ends its answers by closing the connection. Unless a WAV header gives the true "
    "length, a cut stream cannot be detected, and is timed as a fast answer. Have it send chunks "
    "or a Content-Length."
)
_ONLY_PCM = "`{label}` refused to stream WAV, so it was asked for PCM."
_NO_STREAM = "`{label}` refused every request for a stream, so it was asked without one."


class HttpClient(Client[HTTPConnection]):
    def __init__(self, options: Options, url: str, raise_if_ended: Callable[[], None]) -> None:
        super().__init__(options, url, raise_if_ended)
        self.details |= {"software": "", "sample_rate": None, "marks_its_end": True}
        self._headers = request.headers(options)
        self._bodies = request.bodies(options)
        self._accepted: request.Fields | None = None
        self._loaded_by: float | None = None
        self._tls = ssl.create_default_context() if self.endpoint.scheme == "https" else None

    def is_listening(self) -> bool:
        """Any answer will do, "not found" included, except one that means "still loading"."""
        try:
            with closing(self._open()) as connection:
                connection.request("GET", "/health")
                response = connection.getresponse()
                response.read(_ERROR_BYTES)
        except (TimeoutError, ssl.SSLCertVerificationError):
            return True  # The first request will say what is wrong, if anything is.
        except (OSError, HTTPException):
            return False
        if response.status in _LOADING:
            time.sleep(_RETRY_S)
        return response.status not in _LOADING

    def connect(self) -> HTTPConnection:
        with self._failing_as("no connection"):
            return self._open()

    def speak(self, connection: HTTPConnection, text: str) -> Encoded:
        if body := self._accepted:
            response = self._post(connection, body, text)
        else:
            connection, response, body = self._first_answer(connection, text)
        self.details["software"] = known_software(response.getheader("Server", ""))
        answer = Answer(
            headers={name.lower(): value for name, value in response.getheaders()},
            asked_format=body["response_format"],
            assumed_rate=self._options["rate"],
            is_chunked=response.chunked,
        )
        if response.status != 200 or not answer.may_be_audio:
            with closing(connection), response, self._failing_as("cut stream"):
                raise self._refusal(response, answer)
        if not response.chunked and response.length is None:  # It ends by closing, as a cut does.
            self.details["marks_its_end"] = False
            self.notes[_UNMARKED_END] = None
        blocks = limited(self._blocks(connection, response))
        return Encoded(blocks, partial(self._noted, answer.decode))

    def _first_answer(
        self, connection: HTTPConnection, text: str
    ) -> tuple[HTTPConnection, HTTPResponse, request.Fields]:
        """Wait until the server can speak, and find the way to ask that it accepts.

        A request of its own for this would warm the server, and hide what its first one costs.
        """
        patience = self._options["stall"] if self._options["command"] else _RUNNING_SERVER_LOADS_S
        self._loaded_by = self._loaded_by or time.monotonic() + patience
        body, *others = self._bodies
        while True:
            response = self._post(connection, body, text)
            if response.status in _LOADING and time.monotonic() < self._loaded_by:
                time.sleep(_RETRY_S)
            elif response.status in _REFUSED_FIELDS and others:
                body, *others = others
            else:
                break
            response.close()
            connection.close()
            connection = self.connect()
        if response.status == 200:
            self._accept(body)
        return connection, response, body

    def _accept(self, body: request.Fields) -> None:
        self._accepted = body
        asked = [name for name in ("stream", "stream_format") if body.get(name)]
        self.details["stream_fields"] = ", ".join(asked)
        if body["response_format"] != self._bodies[0]["response_format"]:
            self.notes[_ONLY_PCM] = None
        if self._options["stream"] and not asked:
            self.notes[_NO_STREAM] = None

    def _open(self) -> HTTPConnection:
        host, port, timeout = self.endpoint.host, self.endpoint.port, self._options["stall"]
        connection = (
            HTTPSConnection(host, port, timeout=timeout, context=self._tls)
            if self._tls
            else HTTPConnection(host, port, timeout=timeout)
        )
        connection.connect()
        return connection

    def _post(self, connection: HTTPConnection, body: request.Fields, text: str) -> HTTPResponse:
        data = json.dumps(body | {"input": text}).encode()
        try:
            with self._failing_as("no answer"):
                connection.request("POST", self.endpoint.path, data, self._headers)
                return connection.getresponse()
        except RequestFailed:
            connection.close()
            raise

    def _blocks(self, connection: HTTPConnection, response: HTTPResponse) -> Iterator[bytes]:
        with closing(connection), response, self._failing_as("cut stream"):
            yield from iter(partial(response.read1, _BLOCK_BYTES), b"")
            if response.length:  # `read1` raises only if the last of an answer's chunks is missing.
                raise RequestFailed("cut stream", "The answer is shorter than its Content-Length.")

    def _refusal(self, response: HTTPResponse, answer: Answer) -> RequestFailed:
        said = quote(response.read(_ERROR_BYTES).decode(errors="replace"))
        if response.status == 200:
            cause = f"The server answered with {known_media_type(answer.media_type)}."
            return RequestFailed("not audio", cause, "Check `url`.", quote=said)
        remedy = {
            401: f"Put the key in {self._options['key_env']}.",
            404: "Check `url`.",
            **dict.fromkeys(_REFUSED_FIELDS, "Check `model`, `voice` and `format`."),
        }.get(response.status, "")
        if response.status in _LOADING and not self._accepted:
            longer = "raise `stall`" if self._options["command"] else "run again when it is ready"
            remedy = f"If it is still loading, {longer}."
        kind = f"HTTP {response.status}"
        return RequestFailed(kind, f"{kind}.", remedy, quote=said)
