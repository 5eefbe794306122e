"""What the engine needs of a protocol."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from ssl import SSLCertVerificationError

from bench import Encoded, Feed, Options, OptionValue, RequestFailed, Unavailable
from bench_server.decoding.answer import Audio, Pieces
from bench_server.endpoint import Endpoint
from bench_server.quoting import quote
from bench_server.turn import cut

_ASSUMED_RATE = (
    "`{label}` sends PCM and does not say at what sample rate, so %d Hz was assumed. If that is "
    "wrong, so are its RTF, its first sound and its pauses: set `rate`."
)


class Client(ABC):
    """Whatever goes wrong with one request is a `RequestFailed`."""

    protocol: str
    _connection: socket.socket | None = None
    """That of the latest request."""

    def __init__(self, options: Options, url: str, raise_if_ended: Callable[[], None]) -> None:
        self.endpoint = Endpoint.parse(url)
        self.details: dict[str, OptionValue] = {}
        self.notes: dict[str, None] = {}
        """An ordered set."""
        self._options = options
        self._raise_if_ended = raise_if_ended

    def is_listening(self) -> bool:
        """Whether a server that was just started is worth asking to speak."""
        return self.endpoint.why_unreachable(self._options["stall"]) is None

    @abstractmethod
    def speak(self, text: str) -> Encoded:
        """Ask on a new connection, which is closed when the answer has been read."""

    def takes_pieces(self) -> bool:
        return False

    def feed(self, pieces: Feed) -> Encoded:
        raise Unavailable(f"{self.protocol} takes whole sentences.", "Use `speak`.")

    def hang_up(self) -> None:
        if self._connection:
            cut(self._connection)

    def _connect(self) -> socket.socket:
        address = self.endpoint.host, self.endpoint.port
        with self._failing_as("no connection"):
            self._connection = connection = socket.create_connection(
                address, self._options["stall"]
            )
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection

    def _remedy_for_a_stall(self) -> str:
        return "If it is just slow, raise `stall`."

    def _noted(self, decode: Callable[[Sequence[bytes]], Audio], blocks: Sequence[bytes]) -> Pieces:
        audio = decode(blocks)
        self.details["sample_rate"] = rate = int(audio.pieces[0][1].rate)
        if audio.is_rate_assumed:
            self.notes[_ASSUMED_RATE % rate] = None
        return audio.pieces

    @contextmanager
    def _failing_as(self, kind: str) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            cause = f"No byte came for {self._options['stall']:g} s."
            raise RequestFailed("stall", cause, self._remedy_for_a_stall()) from None
        except SSLCertVerificationError as error:
            raise RequestFailed(
                kind,
                "Its certificate is not trusted, or is for another name.",
                "Set SSL_CERT_FILE to the file of the authority that signed it.",
                quote=quote(error),
            ) from None
        except (OSError, HTTPException) as error:
            self._raise_if_ended()
            cause = f"{kind.capitalize()}: {type(error).__name__}."
            raise RequestFailed(kind, cause, "See the server's log.", quote=quote(error)) from None
