"""What a server sends may hold a key or the user's text, so only known names are ever posted."""

import re

_LONGEST_QUOTE = 2000
_MEDIA_TYPES = ("application/json", "application/xml", "text/html", "text/plain", "text/xml")
_SOFTWARE = re.compile(
    r"(?:apache|basehttp|caddy|cloudflare|daphne|envoy|granian|gunicorn|hypercorn|kestrel|nginx"
    r"|openresty|python|tornadoserver|uvicorn|waitress|werkzeug)"
    r"(?:/\d{1,3}(?:\.\d{1,3}){0,2}(?!\S))?(?![\w.-])",
    re.IGNORECASE | re.ASCII,
)


def quote(said: object) -> str:
    """Return one printable line, for an error's `quote`."""
    line = " ".join(str(said).split())[:_LONGEST_QUOTE]
    return "".join(letter if letter.isprintable() else "?" for letter in line)


def known_media_type(content_type: str) -> str:
    name = content_type.partition(";")[0].strip()
    return name if name in _MEDIA_TYPES else "text"


def known_software(server_header: str) -> str:
    known = _SOFTWARE.match(server_header)
    return known[0].lower() if known else server_header and "other"
