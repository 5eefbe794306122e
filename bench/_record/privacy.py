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

from bench._record import locations
from bench._record.locations import REDACTED

_ALLOWED_VARIABLES = re.compile(
    r"(MIOPEN|MIGRAPHX|HSA|HIP|HIPBLASLT|ROCR|ROCBLAS|ROCFFT|AMD_COMGR|CUDA|CUDNN|CUBLAS|PYTORCH"
    r"|TORCH|TORCHDYNAMO|TORCHINDUCTOR|TRITON|ORT|OMP|GOMP|KMP|MKL|OPENBLAS|ONEDNN|DNNL|MALLOC)_\w+"
    r"|ATEN_CPU_CAPABILITY|ENABLE_MIOPEN|GPU_MAX_HW_QUEUES|LD_PRELOAD|NVIDIA_TF32_OVERRIDE"
)
_SECRET_NAME = re.compile(
    r"TOKEN(?![a-z])|SECRET|PASSW|CREDENTIAL|(?:^|[_.]|API)KEY\b|^AUTH(?:ORIZATION)?$",
    re.IGNORECASE,
)
_SECRET_SHAPES = re.compile(
    r"\b(?:hf_|gh[pousr]_|github_pat_|sk-)[\w-]{16,}|(?<=Bearer )\S+|(?<=GPU-)[0-9a-f-]{8,}"
)
# Free text, or a run of characters that is too long, or too mixed, to be a word or a number.
_NOT_PLAIN = re.compile(r"\s|[^\W_]{24}|\d{16}|(?=[^\W_]{9})(?:[^\W\d_]+\d|\d+[^\W\d_])")
_NAMES_A_FOLDER = re.compile(r"_(?:HOME|DIR|PATH|ROOT)$")
_BETWEEN_PATHS = re.compile(r"((?<!\b[A-Za-z]):(?=/(?!/)|~)|[ ;](?=[/~]|[A-Za-z]:[/\\]))")
_WHOLE_URL = re.compile(r"(?i)(?!file:)[a-z][a-z\d+.-]+://")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|\[::1\]")


def is_allowed(variable: str) -> bool:
    return bool(_ALLOWED_VARIABLES.fullmatch(variable)) and not _SECRET_NAME.search(variable)


def may_be_secret(name: str, value: str) -> bool:
    """Judge an option that nobody declared. Numbers, words and file names are not."""
    return bool(_SECRET_NAME.search(name) or _NOT_PLAIN.search(value))


class Scrubber:
    def __init__(
        self,
        private_texts: Iterable[str] = (),
        options: Iterable[str] = (),
        others: Iterable[str] = (),
    ) -> None:
        """Hide the user's sentences, their private options, and what is secret in URLs among the
        values of their other options."""
        private_texts, self._private_options = list(private_texts), set(options)
        self.hides_text = bool(private_texts)
        secrets = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
        texts = [
            text for text in (*secrets, *private_texts, *self._private_options) if len(text) >= 6
        ]
        # A traceback may show them escaped.
        hidden = {*texts, *(show(t)[1:-1] for t in texts for show in (repr, ascii, json.dumps))}
        self._hidden = sorted(hidden, key=len, reverse=True)
        # A server may quote a token alone. Shorter pieces are words such as `v1` and `audio`.
        urls = [value for value in others if _WHOLE_URL.match(value)]
        pieces = {piece for url in urls for piece in locations.url_secrets(url) if len(piece) > 6}
        self._url_secrets = sorted(pieces, key=len, reverse=True)
        self._paths = locations.Paths(next(os.walk("."), ("", [], []))[1])
        names = "|".join(map(re.escape, _own_names()))
        self._names = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.IGNORECASE)

    def value(self, text: str) -> str:
        """Scrub a setting. Plain words stay: a host may well be called `rocm`."""
        for hidden in self._hidden:
            text = text.replace(hidden, REDACTED)
        text = _SECRET_SHAPES.sub(REDACTED, text)
        return self._paths.without_folders(locations.without_url_secrets(text))

    def prose(self, text: str) -> str:
        """Scrub a log or an error message."""
        text = self.value(text)
        for secret in self._url_secrets:
            text = text.replace(secret, REDACTED)
        return self._names.sub(REDACTED, text)

    def option(self, name: str, value: str) -> str:
        if _SECRET_NAME.search(name):
            return REDACTED
        # A command's arguments may be anything, whether or not its plugin says so.
        if value in self._private_options or name == "command":
            return _hashed(value)
        if _WHOLE_URL.match(value):
            return _public_url(value)
        is_path = self._paths.begins(value) or "\\" in value or re.search(r"/.*\.py:\w", value)
        return self._last_name(value) if is_path else self.value(value)

    def variable(self, name: str, value: str) -> str:
        """Outside the allow-list, only enough is kept to tell two values apart."""
        if is_allowed(name):
            if _WHOLE_URL.match(value):
                return _public_url(value)
            if not value or not (re.search(r"[/\\]", value) or _NAMES_A_FOLDER.search(name)):
                return self.value(value)
            pieces = _BETWEEN_PATHS.split(value)
            pieces[::2] = map(self._last_name, pieces[::2])
            return "".join(pieces)
        if _SECRET_NAME.search(name):
            return REDACTED
        return _hashed(value)

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {n: self.variable(n, variables[n]) for n in sorted(variables) if is_allowed(n)}

    def _last_name(self, path: str) -> str:
        """Keep a file's name. A folder's is hashed, so that two can still be told apart."""
        name = locations.last_name(path)
        is_file = locations.is_file(re.sub(r"(?<=\.py):[\w.]+$", "", path))  # FILE.py:NAME
        return self.prose(name) if is_file else _hashed(name)


def _public_url(url: str) -> str:
    scheme, _, address, rest = locations.split_url(url)
    host = re.sub(r":[^:\]]*$", "", address)
    shown = address if _LOOPBACK.fullmatch(host) else _hashed(host) + address.removeprefix(host)
    return scheme + shown + (f"/{_hashed(rest)}" if rest.strip("/") else "")


def _hashed(value: str) -> str:
    return f"<hash {hashlib.sha256(value.encode(errors='replace')).hexdigest()[:6]}>"


def _own_names() -> list[str]:
    host = socket.gethostname()
    names = {host, host.partition(".")[0], Path.home().name}
    with suppress(KeyError, OSError):  # A container's user may have no name.
        names.add(getpass.getuser())
    # These identify nobody, and remedies use them as words.
    names -= {"", "bench", "cpu", "cuda", "gpu", "onnx", "rocm", "torch", "user"}
    return sorted(names, key=len, reverse=True) or ["localhost"]
