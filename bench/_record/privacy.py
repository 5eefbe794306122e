"""Keeps host names, user names, paths, tokens and the user's own text out of records."""

import getpass
import hashlib
import json
import os
import re
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from bench._record import locations
from bench._record.credentials import is_credential, names_a_credential
from bench._record.locations import REDACTED

_ALLOWED_VARIABLES = re.compile(
    r"(MIOPEN|MIGRAPHX|HSA|HIP|HIPBLASLT|ROCR|ROCBLAS|ROCFFT|AMD_COMGR|CUDA|CUDNN|CUBLAS|PYTORCH"
    r"|TORCH|TORCHDYNAMO|TORCHINDUCTOR|TRITON|ORT|OMP|GOMP|KMP|MKL|OPENBLAS|ONEDNN|DNNL|MALLOC)_\w+"
    r"|ATEN_CPU_CAPABILITY|ENABLE_MIOPEN|GPU_MAX_HW_QUEUES|LD_PRELOAD|NVIDIA_TF32_OVERRIDE"
)
_SECRET_SHAPES = re.compile(
    r"\b(?:hf_|gh[pousr]_|github_pat_|sk-)[\w-]{16,}|(?<=Bearer )\S+|(?<=GPU-)[0-9a-f-]{8,}"
)
_NAMES_A_FOLDER = re.compile(r"_(?:HOME|DIR|PATH|ROOT)$")
_BETWEEN_PATHS = re.compile(r"((?<!\b[A-Za-z]):(?=/(?!/)|~)|[ ;](?=[/~]|[A-Za-z]:[/\\]))")
_WHOLE_URL = re.compile(r"(?i)(?!file:)[a-z][a-z\d+.-]+://")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|\[::1\]")
_BETWEEN_PIECES = re.compile(r"""[\s=,;:"'&]+""")
_LIKE_A_TOKEN = re.compile(r"(?=[^\W_]{12})[^\W\d_]*\d+[^\W\d_]")
_SHORTEST_MASKED = 4
_SHORTEST_PIECE = 6
"""A shorter value is masked only as a whole word, and a shorter piece of one not at all."""
_SHORTEST_INHERITED = 8
"""The environment is full of words such as `true` and `xterm`."""


def is_allowed(variable: str) -> bool:
    return bool(_ALLOWED_VARIABLES.fullmatch(variable)) and not names_a_credential(variable)


def without_credentials(text: str, handed: Mapping[str, object]) -> str:
    """Mask only what is surely one, for a terminal, which may be a CI job's public log."""
    named = ((name, str(value or "")) for name, value in (*os.environ.items(), *handed.items()))
    values = (v for name, v in named if names_a_credential(name) and not os.path.lexists(v))
    return _Mask(values)(text)


class _Mask:
    """Hides values as they are, and as a traceback, JSON or a URL would escape them."""

    def __init__(self, values: Iterable[str]) -> None:
        plain = {value for value in values if len(value.strip()) >= _SHORTEST_MASKED}
        escaped = {show(value)[1:-1] for value in plain for show in (repr, ascii, json.dumps)}
        escaped |= {quote(value, safe="", errors="replace") for value in plain}
        self._values = sorted(plain | escaped, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for value in (value for value in self._values if value in text):
            edge = "" if len(value) >= _SHORTEST_PIECE else r"[^\W_]"
            bounded = f"(?<!{edge}){re.escape(value)}(?!{edge})" if edge else re.escape(value)
            text = re.sub(bounded, REDACTED, text)
        return text


class Scrubber:
    def __init__(
        self,
        private_texts: Iterable[str] = (),
        options: Iterable[str] = (),
        handed: Iterable[str] = (),
    ) -> None:
        """Hide the user's sentences and their private options everywhere, and in logs also the
        values that were `handed` to the run, or inherited by it, and that no record shows."""
        self._paths = locations.Paths(next(os.walk("."), ("", [], []))[1])
        self._private_options = set(options)
        # A path is left whole for `Paths`, which would not know the rest of one that was masked.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not is_allowed(name) and not self._paths.begins(value)
        }
        secrets = [value for name, value in inherited.items() if names_a_credential(name)]
        everywhere = (*secrets, *private_texts, *self._private_options)
        self._mask = _Mask(text for text in everywhere if len(text) >= _SHORTEST_PIECE)
        # A command's first word is the program, which a message may have to name.
        arguments = (value.strip().split(" ", 1)[-1] for value in self._private_options)
        given = [*secrets, *arguments, *(set(handed) - self._private_options)]
        given += (piece for value in given[:] for piece in _pieces(value))
        given += (value for value in inherited.values() if len(value) >= _SHORTEST_INHERITED)
        self._mask_in_logs = _Mask(value for value in given if not self._paths.begins(value))
        names = "|".join(map(re.escape, _own_names()))
        self._names = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.IGNORECASE)

    def value(self, text: str) -> str:
        """Scrub a setting. Plain words stay: a host may well be called `rocm`."""
        text = _SECRET_SHAPES.sub(REDACTED, self._mask(text))
        return self._paths.without_folders(locations.without_url_secrets(text))

    def prose(self, text: str) -> str:
        """Scrub what bench or a plugin wrote."""
        return self._names.sub(REDACTED, self.value(text))

    def log(self, text: str) -> str:
        """Scrub a log or an error message, in which a library may quote whatever it was given."""
        return self.prose(self._mask_in_logs(self._mask(text)))

    def option(self, name: str, value: str) -> str:
        if is_credential(name, value):
            return REDACTED
        # A command's arguments may be anything, whether or not its plugin says so.
        if value in self._private_options or name == "command":
            return hashed(value)
        if _WHOLE_URL.match(value):
            return _public_url(value)
        is_path = self._paths.begins(value) or "\\" in value or re.search(r"/.*\.py:\w", value)
        return self._last_name(value) if is_path else self.value(value)

    def variable(self, name: str, value: str) -> str:
        """Outside the allow-list, only enough is kept to tell two values apart."""
        if is_allowed(name):
            if _WHOLE_URL.match(value):
                return _public_url(value)
            if _LIKE_A_TOKEN.search(_SECRET_SHAPES.sub("", value)) and "/" not in value:
                return hashed(value)
            if not value or not (re.search(r"[/\\]", value) or _NAMES_A_FOLDER.search(name)):
                return self.value(value)
            pieces = _BETWEEN_PATHS.split(value)
            pieces[::2] = map(self._last_name, pieces[::2])
            return "".join(pieces)
        if names_a_credential(name):
            return REDACTED
        return hashed(value)

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {n: self.variable(n, variables[n]) for n in sorted(variables) if is_allowed(n)}

    def _last_name(self, path: str) -> str:
        """Keep a file's name. A folder's is hashed, so that two can still be told apart."""
        name = locations.last_name(path)
        is_file = locations.is_file(re.sub(r"(?<=\.py):[\w.]+$", "", path))  # FILE.py:NAME
        return self.prose(name) if is_file else hashed(name)


def _pieces(value: str) -> set[str]:
    """A message may quote one line of a key, one argument of a command, or a URL's token alone."""
    pieces = {*value.splitlines(), *_BETWEEN_PIECES.split(value)}
    pieces |= locations.url_secrets(value) if _WHOLE_URL.match(value) else set()
    return {piece for piece in pieces if len(piece) >= _SHORTEST_PIECE}


def _public_url(url: str) -> str:
    scheme, _, address, rest = locations.split_url(url)
    host = re.sub(r":[^:\]]*$", "", address)
    shown = address if _LOOPBACK.fullmatch(host) else hashed(host) + address.removeprefix(host)
    return scheme + shown + (f"/{hashed(rest)}" if rest.strip("/") else "")


def hashed(value: str) -> str:
    return f"<hash {hashlib.sha256(value.encode(errors='replace')).hexdigest()[:6]}>"


def _own_names() -> list[str]:
    host = socket.gethostname()
    names = {host, host.partition(".")[0], Path.home().name}
    with suppress(KeyError, OSError):  # A container's user may have no name.
        names.add(getpass.getuser())
    # These identify nobody, and remedies use them as words.
    names -= {"", "bench", "cpu", "cuda", "gpu", "onnx", "rocm", "torch", "user"}
    return sorted(names, key=len, reverse=True) or ["localhost"]
