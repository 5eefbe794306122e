"""Where a server is. `http.client` follows no redirect, uses no proxy and retries nothing."""

import http.client
import re
import socket
from dataclasses import dataclass
from urllib.parse import unquote, unquote_plus, urlsplit

from bench import InputError

_ROUTE = "/audio/speech"
_EXAMPLE = "Write it like `server[url=http://127.0.0.1:8880]`."


@dataclass(frozen=True)
class Endpoint:
    is_secure: bool
    host: str
    port: int
    path: str

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        """Take the server's root, its `/v1`, or the whole route."""
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise InputError("Its `url` is malformed.", _EXAMPLE) from None
        is_plain = re.fullmatch(r"[!-~]+", url) is not None
        if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
            raise InputError("Its `url` is no http:// or https:// address in ASCII.", _EXAMPLE)
        if parts.username is not None:
            raise InputError("Its `url` holds a password.", "Put the key in BENCH_API_KEY.")
        path = parts.path.rstrip("/")
        if not path.endswith(_ROUTE):
            path += _ROUTE if re.search(r"/v\d+$", path) else f"/v1{_ROUTE}"
        is_secure = parts.scheme == "https"
        query = f"?{parts.query}" if parts.query else ""
        return cls(is_secure, parts.hostname, port or (443 if is_secure else 80), path + query)

    def private_pieces(self) -> list[str]:
        """Return the user's parts of the path and query, which an error may quote."""
        pieces = re.split(r"[/?&=;]", re.sub(rf"(?:/v\d+)?{_ROUTE}(?=\?|$)", "", self.path))
        spellings = {show(piece) for piece in pieces for show in (str, unquote, unquote_plus)}
        return sorted(filter(str.strip, spellings), key=len, reverse=True)

    def connect(self, timeout_s: float) -> http.client.HTTPConnection:
        kind = http.client.HTTPSConnection if self.is_secure else http.client.HTTPConnection
        connection = kind(self.host, self.port, timeout=timeout_s)
        connection.connect()
        return connection

    def why_unreachable(self, timeout_s: float) -> str | None:
        try:
            socket.create_connection((self.host, self.port), timeout_s).close()
        except (OSError, UnicodeError) as error:
            return getattr(error, "strerror", None) or type(error).__name__
        return None
