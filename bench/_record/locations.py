"""Finds paths and URLs in text, and takes out all but a file's own name and a URL's host."""

import re
import stat
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import parse_qsl, unquote

REDACTED = "<redacted>"
FILL_IN = "FILL_IN"
"""What a command or a table for bench.toml shows in place of a value that is not recorded."""
_PATH = "<path>"

# Slashes may be escaped, as some writers of JSON do.
_URL = re.compile(r"""(?i)\b(?!file:)([a-z][a-z\d+.-]{1,20}:(?:\\?/){2})[^\s"<>]*""")
_HOST = re.compile(r"(?:\[[^\]]*\]|[^/\\?#:,\]]*)(?::(?:\d+|\{\w+\}))?")
_QUERY = re.compile(r"""\?[\w%.\[\]-]{1,200}=[^\s"<>]*""")
# What may stand before a path: punctuation, a compiler's flag such as -I, or an escaped line break.
_BEFORE = r"""(?:(?<![^\s"'`‘“(\[{=:,;|>@])|(?<=\s-[A-Za-z])|(?<=\\[nrt]))"""
_ROOT = (
    r"(?!/(?:dev/(?:kfd|dri|nvidia|null)|proc/|sys/))"
    r"(?:(?:~[\w.-]*|\.\.?|\$\{?\w+\}?|%\w+%|[A-Za-z]:|file:)[/\\]"
    r"|\\?/+(?=[^\s/<])|\\+(?=[\w?.$ -]+\\))"
)
# Names may hold spaces and most punctuation, so only these surely end a path.
_END = re.compile(r"""["`”<>|\n]|['’](?=[.:,)\]}]|$)|\s\w+://""")
_END_OF_A_CLAUSE = re.compile(r"(?<=\w{3})\.(?: |$)|: |\s*$")
# A folder may have a dot in its name too, as `j.smith` has.
_FILE_NAME = re.compile(
    r"[^\s/\\]*\.(?:py[cid]?|so(?:\.\d+)*|dll|dylib|exe|sh|[ch](?:pp)?|cc|cuh?|hip|rs|js|pt[eh]?"
    r"|onnx|bin|ckpt|safetensors|gguf|np[yz]|jsonl?|toml|ya?ml|txt|md|[ct]sv|lst|srt|log|gz|wav)"
    r"(?![\w-]|\.\w)",
    re.IGNORECASE,
)


def split_url(url: str) -> tuple[str, str, str, str]:
    """Return the scheme with its slashes, the user part, the host with its port, and the rest."""
    _, scheme, tail = re.split(r"^(.*?:(?:\\?/){2})", url, maxsplit=1)
    user, _, tail = tail.rpartition("@")
    if re.search(r"[/?#]", user):  # A password with a slash, or a path with an @: no host is sure.
        return scheme, user, "", tail
    rest = _HOST.sub("", tail, count=1)
    return scheme, user, tail.removesuffix(rest), rest


def url_secrets(url: str) -> set[str]:
    """Return the pieces of its user part, path and query, as written and as decoded."""
    _, user, _, rest = split_url(url)
    pieces = {*re.split(r"[/?#&=:;]", f"{user}/{rest}"), *user.split(":", 1)}
    values = {value for _, value in parse_qsl(rest.partition("?")[2])}
    return pieces | set(map(unquote, pieces)) | values


def without_url_secrets(text: str) -> str:
    def host_alone(match: re.Match[str]) -> str:
        url = match[0].rstrip("'`.,:;)")
        scheme, user, host, rest = split_url(url)
        if not host or (rest.startswith(("/", "\\", "?", "#")) and rest != "/"):
            rest = f"/{REDACTED}" if rest else ""
        return scheme + (user and f"{REDACTED}@") + host + rest + match[0].removeprefix(url)

    return _QUERY.sub(f"?{REDACTED}", _URL.sub(host_alone, text))


def is_file(path: str) -> bool:
    """Ask the disk, and judge by the name what is not on it."""
    if (mode := _mode(path)) is not None:
        return not stat.S_ISDIR(mode)
    return _FILE_NAME.fullmatch(last_name(path).rpartition(" ")[2]) is not None


def last_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1]


class Paths:
    """Absolute paths, and relative ones that begin with one of the given folders."""

    def __init__(self, folders: Iterable[str]) -> None:
        relative = "".join(rf"|{re.escape(name)}[/\\]" for name in folders)
        self._start = re.compile(rf"{_BEFORE}(?:{_ROOT}{relative})")

    def begins(self, text: str) -> bool:
        return self._start.match(text) is not None

    def without_folders(self, text: str) -> str:
        # The slashes after a URL's scheme begin no path.
        urls = {match.end(1) - size for match in _URL.finditer(text) for size in (2, 4)}
        starts = [m.start() for m in self._start.finditer(text) if m.start() not in urls]
        pieces = [text[a:b] for a, b in zip([0, *starts], [*starts, len(text)], strict=True)]
        return pieces[0] + "".join(map(_without_first_path, pieces[1:]))


def _mode(path: str) -> int | None:
    try:
        return Path(path).expanduser().stat().st_mode
    except (OSError, RuntimeError, ValueError):
        return None


def _without_first_path(text: str) -> str:
    """Where a path's end is uncertain, the words after it go too, and never a part of it stays."""
    end = _END.search(text)
    span = text[: end.start()] if end else text
    if named := re.search(rf"[/\\]{_FILE_NAME.pattern}[:\d]*(?=: )", span, re.IGNORECASE):
        span = span[: named.end()]  # As in `/a/b.so: Input/output error`.
    cut = max(span.rfind("/"), span.rfind("\\")) + 1
    # The disk can tell where a last name with spaces ends.
    words = re.finditer(r"[\w)](?![\w-]|\.\w)", span[cut : cut + 255])
    for path in reversed([span[: cut + word.end()] for word in words]):
        if _mode(path) is not None:
            return text[cut:] if is_file(path) else _PATH + text[len(path) :]
    if _FILE_NAME.match(span, cut):
        return text[cut:]
    clause = _END_OF_A_CLAUSE.search(span, cut)
    return _PATH + text[clause.start() if clause else len(span) :]
