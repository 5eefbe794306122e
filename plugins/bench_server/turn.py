"""One reply on a connection that takes text while it gives audio."""

import math
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from bench import Feed, RequestFailed

_CHARACTERS_A_SECOND = 5
"""A third of the pace of speech. With `stall`, it limits how long a turn may go on."""
_LOOKS_IN_A_STALL = 20


class Turn:
    """A time limit on each read would run out while text is awaited, and never under chatter."""

    def __init__(self, connection: socket.socket, stall_s: float) -> None:
        connection.settimeout(None)
        self._connection, self._stall_s = connection, stall_s
        self._sent_at = self._heard_at = time.monotonic()
        self._characters = 0
        self._failure: RequestFailed | None = None
        self._is_over = threading.Event()

    def heard(self) -> None:
        self._heard_at = time.monotonic()

    @contextmanager
    def sending(
        self, pieces: Feed, send: Callable[[str], object], finish: Callable[[], object]
    ) -> Iterator[None]:
        """Read the audio within. If the turn takes too long, the connection is cut."""
        threading.Thread(target=self._send, args=(pieces, send, finish), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            self._is_over.set()
            if self._failure:
                raise self._failure

    def _send(
        self, pieces: Feed, send: Callable[[str], object], finish: Callable[[], object]
    ) -> None:
        with suppress(Exception):  # The reader finds that the connection is gone, and says why.
            self._sent_at = math.inf
            for piece in pieces:
                self._sent_at, self._characters = time.monotonic(), self._characters + len(piece)
                send(piece)
                self._sent_at = math.inf
            self._sent_at = time.monotonic()
            finish()

    def _watch(self) -> None:
        stall_s = self._stall_s
        while not self._is_over.wait(stall_s / _LOOKS_IN_A_STALL):
            now, limit_s = time.monotonic(), stall_s + self._characters / _CHARACTERS_A_SECOND
            if now - max(self._sent_at, self._heard_at) > stall_s:
                cause = f"No audio came for {stall_s:g} s, and the server did not end its turn."
                self._failure = RequestFailed("stall", cause, "If it is just slow, raise `stall`.")
            elif now - self._sent_at > limit_s:
                cause = f"The server had not ended its turn {limit_s:.0f} s after the text."
                self._failure = RequestFailed("endless", cause, "If it is slow, raise `stall`.")
            if self._failure:
                cut(self._connection)
                return


def cut(connection: socket.socket) -> None:
    """Unlike closing, this wakes a thread that is reading. TLS is given no say."""
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)
