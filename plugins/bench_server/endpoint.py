"""Where a server is."""

import re
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from bench import InputError

_ROUTE = "/audio/speech"
_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443, "tcp": 10200}
_EXAMPLE = "Write it like `server[url=http://127.0.0.1:8880]`."


@dataclass(frozen=True)
class Endpoint:
    scheme: str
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
        if parts.scheme not in _PORTS or not parts.hostname or not is_plain:
            raise InputError(
                "Its `url` is no http(s)://, ws(s):// or tcp:// address in ASCII.", _EXAMPLE
            )
        if parts.username is not None:
            raise InputError("Its `url` holds a password.", "Put the key in BENCH_API_KEY.")
        stream = "/stream" * parts.scheme.startswith("ws")
        path = parts.path.rstrip("/").removesuffix(stream)
        if not path.endswith(_ROUTE):
            path += _ROUTE if re.search(r"/v\d+$", path) else f"/v1{_ROUTE}"
        query = f"?{parts.query}" if parts.query else ""
        return cls(
            parts.scheme, parts.hostname, port or _PORTS[parts.scheme], path + stream + query
        )

    def is_local(self) -> bool:
        """Only an address of this machine can be bound."""
        try:
            family, *_, address = socket.getaddrinfo(self.host, 0)[0]
            with socket.socket(family) as probe:
                probe.bind(address)
        except OSError:
            return False
        return True

    def why_unreachable(self, timeout_s: float) -> str | None:
        try:
            socket.create_connection((self.host, self.port), timeout_s).close()
        except (OSError, UnicodeError) as error:
            return getattr(error, "strerror", None) or type(error).__name__
        return None
