"""One HTTP request for each sentence. `http.client` follows no redirect and uses no proxy."""

import json
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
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
_UNABLE = (500, 501)
_RETRY_S = 0.05  # Each answer costs a loading server some time.
_RUNNING_SERVER_LOADS_S = 10

_UNMARKED_END = (
    "`{label}` ends its answers by closing the connection. Unless a WAV header gives the true "
    "length, a cut stream cannot be detected, and is timed as a fast answer. Have it send chunks "
    "or a Content-Length."
)
_ONLY_PCM = "`{label}` refused to stream WAV, so it was asked for PCM."
_NO_STREAM = "`{label}` refused every request for a stream, so it was asked without one."
_OWN_VOICE = f"`{{label}}` refused the voice {request.DEFAULT_VOICE}, so it used its own."
_MAY_NOT_STREAM = "A server that cannot stream may hang: restart it, and give `stream=false`."

_Exchange = tuple[HTTPConnection, HTTPResponse]


class HttpClient(Client):
    protocol = "HTTP"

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

    def speak(self, text: str) -> Encoded:
        if body := self._accepted:
            connection, response = self._post(body, text)
        else:
            connection, response, body = self._first_answer(text)
        self.details["software"] = known_software(response.getheader("Server", ""))
        answer = Answer(
            headers={name.lower(): value for name, value in response.getheaders()},
            asked_format=body["response_format"],
            assumed_rate=self._options["rate"],
            is_chunked=response.chunked,
        )
        if response.status != 200:
            raise self._refusal(connection, response)
        if not answer.may_be_audio:
            cause = f"The server answered with {known_media_type(answer.media_type)}."
            said = self._words(connection, response)
            raise RequestFailed("not audio", cause, "Check `url`.", quote=said)
        if not response.chunked and response.length is None:  # It ends by closing, as a cut does.
            self.details["marks_its_end"] = False
            self.notes[_UNMARKED_END] = None
        blocks = limited(self._blocks(connection, response))
        return Encoded(blocks, partial(self._noted, answer.decode))

    def _first_answer(self, text: str) -> tuple[HTTPConnection, HTTPResponse, request.Fields]:
        """Wait until the server can speak, and find the way to ask that it accepts.

        A request of its own for this would warm the server, and hide what its first one costs.
        """
        refusals: list[RequestFailed] = []
        for body in self._bodies:
            connection, response = self._post_when_loaded(body, text)
            if response.status in _UNABLE:
                # LocalAI answers so when a model cannot stream. A passing fault must not be
                # taken for that, or the rest of the run would be asked in a worse way.
                failure = self._refusal(connection, response)
                connection, response = self._post(body, text)
                if response.status == 200:
                    self._accept(body)
                    list(limited(self._blocks(connection, response)))  # Leave the server idle.
                    raise failure
            if response.status == 200:
                self._accept(body)
                return connection, response, body
            refusals.append(self._refusal(connection, response))
            if response.status not in (*_REFUSED_FIELDS, *_UNABLE):
                break
        # The last way's fault, such as its voice, may not be the one that the user must mend.
        refusals[-1].quote = quote(" ".join(dict.fromkeys(each.quote for each in refusals)))
        raise refusals[-1]

    def _post_when_loaded(self, body: request.Fields, text: str) -> _Exchange:
        patience = self._options["stall"] if self._options["command"] else _RUNNING_SERVER_LOADS_S
        self._loaded_by = self._loaded_by or time.monotonic() + patience
        while True:
            connection, response = self._post(body, text)
            if response.status not in _LOADING or time.monotonic() > self._loaded_by:
                return connection, response
            response.close()
            connection.close()
            time.sleep(_RETRY_S)

    def _accept(self, body: request.Fields) -> None:
        self._accepted, best = body, self._bodies[0]
        asked = [name for name in ("stream", "stream_format") if body.get(name)]
        self.details["stream_fields"] = ", ".join(asked)
        if body["response_format"] != best["response_format"]:
            self.notes[_ONLY_PCM] = None
        if body.get("voice") != best.get("voice"):
            self.notes[_OWN_VOICE] = None
        if self._options["stream"] and not asked:
            self.notes[_NO_STREAM] = None

    def _remedy_for_a_stall(self) -> str:
        remedy = super()._remedy_for_a_stall()
        has_spoken = self.details["sample_rate"] is not None
        return (
            f"{_MAY_NOT_STREAM} {remedy}" if self._options["stream"] and not has_spoken else remedy
        )

    def _open(self) -> HTTPConnection:
        host, port, timeout = self.endpoint.host, self.endpoint.port, self._options["stall"]
        connection = (
            HTTPSConnection(host, port, timeout=timeout, context=self._tls)
            if self._tls
            else HTTPConnection(host, port, timeout=timeout)
        )
        connection.connect()
        self._connection = connection.sock
        return connection

    def _post(self, body: request.Fields, text: str) -> _Exchange:
        data = json.dumps(body | {"input": text}).encode()
        with self._failing_as("no connection"):
            connection = self._open()
        try:
            with self._failing_as("no answer"):
                connection.request("POST", self.endpoint.path, data, self._headers)
                return connection, connection.getresponse()
        except RequestFailed:
            connection.close()
            raise

    def _blocks(self, connection: HTTPConnection, response: HTTPResponse) -> Iterator[bytes]:
        with closing(connection), response, self._failing_as("cut stream"):
            yield from iter(partial(response.read1, _BLOCK_BYTES), b"")
            if response.length:  # `read1` raises only if the last of an answer's chunks is missing.
                raise RequestFailed("cut stream", "The answer is shorter than its Content-Length.")

    def _words(self, connection: HTTPConnection, response: HTTPResponse) -> str:
        """Read an answer that is of no use as audio, and close it."""
        with closing(connection), response, self._failing_as("cut stream"):
            return quote(response.read(_ERROR_BYTES).decode(errors="replace"))

    def _refusal(self, connection: HTTPConnection, response: HTTPResponse) -> RequestFailed:
        status, said = response.status, self._words(connection, response)
        remedy = {
            **dict.fromkeys(_REFUSED_FIELDS, "Check `model`, `voice` and `format`."),
            401: f"Put the key in {self._options['key_env']}.",
            404: "Check `model`, `voice` and `url`: it does not know one of them.",
            429: "Raise its rate limit, or send fewer requests.",
        }.get(status, "See the server's log.")
        if 300 <= status < 400:
            remedy = "Redirects are not followed: give the address that it names as `url`."
            said = quote(response.getheader("Location", said))
        if status in _LOADING and not self._accepted:
            longer = "raise `stall`" if self._options["command"] else "run again when it is ready"
            remedy = f"If it is still loading, {longer}."
        failure = RequestFailed(f"HTTP {status}", f"HTTP {status}.", remedy, quote=said)
        failure.retry_after_s = _seconds_until(response.getheader("Retry-After", "").strip())
        return failure


def _seconds_until(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return max(0, mktime_tz(date) - time.time())
    return 0
