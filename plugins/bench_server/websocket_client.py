"""The WebSocket of vllm-omni and sglang-omni: text goes in pieces, and PCM comes back."""

import json
import socket
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from bench import Encoded, Feed, Options, RequestFailed
from bench.audio import Encoding
from bench_server import request
from bench_server.client import Client
from bench_server.decoding.answer import MOST_BYTES, Audio, limited, uncompressed
from bench_server.quoting import quote
from bench_server.turn import Turn

_CLOSING_S = 0.05
_OF_HTTP_ALONE = ("Content-Type", "Connection")


class WebSocketClient(Client):
    protocol = "the WebSocket"

    def __init__(self, options: Options, url: str, raise_if_ended: Callable[[], None]) -> None:
        super().__init__(options, url, raise_if_ended)
        self._headers = {
            k: v for k, v in request.headers(options).items() if k not in _OF_HTTP_ALONE
        }
        self._tls = ssl.create_default_context() if self.endpoint.scheme == "wss" else None
        # Both servers refuse a model or a voice that they lack, and have their own defaults.
        usual = {"model": request.DEFAULT_MODEL, "voice": request.DEFAULT_VOICE}
        self._config = (
            {name: options[name] for name in usual if options[name] != usual[name]}
            | {"response_format": "pcm", "stream_audio": options["stream"]}
            | {"split_granularity": "sentence"}
            | request.further_fields(options)
        )

    def takes_pieces(self) -> bool:
        return True

    def speak(self, text: str) -> Encoded:
        return self.feed(Feed.whole(text))

    def feed(self, pieces: Feed) -> Encoded:
        rates: set[int] = set()
        blocks = limited(self._blocks(pieces, rates))
        return Encoded(blocks, partial(self._noted, partial(self._decode, rates)))

    def _blocks(self, pieces: Feed, rates: set[int]) -> Iterator[bytes]:
        with self._connect() as connection, ExitStack() as stack:
            server = self._open(connection, stack)

            def send(kind: str, **fields: Any) -> None:
                server.send(json.dumps({"type": kind, **fields}))

            self._connection = server.socket
            turn = Turn(server.socket, self._options["stall"])
            try:
                send("session.config", **self._config)
                text, done = lambda t: send("input.text", text=t), partial(send, "input.done")
                with turn.sending(pieces, text, done):
                    for message in iter(server.recv, None):
                        if isinstance(message, bytes):
                            turn.heard()
                            yield message
                        elif _is_last(message, rates):
                            return
            except ConnectionClosed:
                self._raise_if_ended()
                cause = "The connection closed before `session.done`."
                raise RequestFailed("cut stream", cause, "See the server's log.") from None

    def _open(self, connection: socket.socket, stack: ExitStack) -> ClientConnection:
        """Given a socket, the library uses no proxy and follows no redirect."""
        endpoint = self.endpoint
        host = f"[{endpoint.host}]" if ":" in endpoint.host else endpoint.host
        try:
            with self._failing_as("no connection"):
                connecting = connect(
                    f"{endpoint.scheme}://{host}:{endpoint.port}{endpoint.path}",
                    sock=connection,
                    ssl=self._tls,
                    additional_headers=self._headers,
                    compression=None,
                    open_timeout=self._options["stall"],
                    ping_interval=None,
                    close_timeout=_CLOSING_S,
                    max_size=MOST_BYTES,
                )
                return stack.enter_context(connecting)
        except InvalidStatus as error:
            status = f"HTTP {error.response.status_code}"
            remedy = f"Check `url`, and the key in {self._options['key_env']}."
            raise RequestFailed(
                status, f"It refused the WebSocket with {status}.", remedy
            ) from None
        except (WebSocketException, ValueError) as error:
            cause = "It does not answer as a WebSocket."
            raise RequestFailed(
                "no connection", cause, "Check `url`.", quote=quote(error)
            ) from None

    def _decode(self, rates: set[int], blocks: Sequence[bytes]) -> Audio:
        if len(rates) > 1:
            raise RequestFailed("not audio", "The sample rate changes within the answer.")
        bare = Encoding(next(iter(rates), self._options["rate"]))
        return Audio(uncompressed(blocks, bare, marks_its_end=True), is_rate_assumed=not rates)


def _is_last(message: str, rates: set[int]) -> bool:
    try:
        fields = json.loads(message)
        kind, rate = fields["type"], int(fields.get("sample_rate") or 0)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        cause = "The answer is not that of vllm-omni or sglang-omni."
        raise RequestFailed("not audio", cause, quote=quote(message)) from None
    if kind == "error" or (kind == "audio.done" and fields.get("error")):
        remedy = "If it cannot take text so fast, lower --feed or give `feed=false`."
        is_flooded = "buffered" in message
        raise RequestFailed(
            "server error", "The server sent an error.", remedy * is_flooded, quote=quote(message)
        )
    rates.update([rate] if 1000 <= rate < 1_000_000 else ())
    return bool(kind == "session.done")
