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
    r"|(?<=://)[^/\s@]+(?=@)"
)
# Free text, or a run of characters that is too long, or too mixed, to be a word or a number.
_NOT_PLAIN = re.compile(r"\s|[^\W_]{24}|\d{16}|(?=[^\W_]{9})(?:[^\W\d_]+\d|\d+[^\W\d_])")
_FOLDERS = re.compile(
    r"""(?<![\w./\\-])(?!/dev/)(?:~|\.\.?|[A-Za-z]:)?[/\\](?:[^\s/\\"'<>:,;()]+[/\\]+)+"""
)
_URL = re.compile(r"(\b[a-z]{2,8}://[^\s?\"']+)(?:\?[^\s\"']*)?")
_HOST = re.compile(r"(?<=://)(?:[^/\s@]*@)?(\[[^\]]*\]|[^/\s:?#]*)")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|\[::1\]")
_REDACTED = "<redacted>"


def is_allowed(variable: str) -> bool:
    return bool(_ALLOWED_VARIABLES.fullmatch(variable)) and not _SECRET_NAME.search(variable)


def may_be_secret(name: str, value: str) -> bool:
    """Judge an option that nobody declared. Numbers, words and file names are not."""
    return bool(_SECRET_NAME.search(name) or _NOT_PLAIN.search(value))


class Scrubber:
    def __init__(self, private_texts: Iterable[str] = (), options: Iterable[str] = ()) -> None:
        """Hide the user's sentences, and the values of their private options."""
        private_texts, self._private_options = list(private_texts), set(options)
        self.hides_text = bool(private_texts)
        secrets = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
        texts = [
            text for text in (*secrets, *private_texts, *self._private_options) if len(text) >= 6
        ]
        # A traceback may show them escaped.
        hidden = {*texts, *(show(t)[1:-1] for t in texts for show in (repr, ascii, json.dumps))}
        self._hidden = sorted(hidden, key=len, reverse=True)
        # Named outright, since a pattern cannot tell where a path with spaces ends.
        folders = (str(f) for f in (Path.cwd(), Path.home()) if f.parent != f)
        self._folders = sorted(folders, key=len, reverse=True)
        names = "|".join(map(re.escape, _own_names()))
        self._names = re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.IGNORECASE)

    def value(self, text: str) -> str:
        """Scrub a setting. Plain words stay: a host may well be called `rocm`."""
        for hidden in self._hidden:
            text = text.replace(hidden, _REDACTED)
        text = _SECRET_SHAPES.sub(_REDACTED, text)
        for folder in self._folders:
            text = re.sub(rf"(?<![\w.-]){re.escape(folder)}(?![\w-])", "/folder", text)
        pieces = _URL.split(text)
        pieces[::2] = (_FOLDERS.sub("", piece) for piece in pieces[::2])
        return "".join(pieces)

    def prose(self, text: str) -> str:
        """Scrub a log or an error message."""
        return self._names.sub(_REDACTED, self.value(text))

    def option(self, name: str, value: str) -> str:
        if _SECRET_NAME.search(name):
            return _REDACTED
        # A command's arguments may be anything, whether or not its plugin says so.
        if value in self._private_options or name == "command":
            return _hashed(value)
        if "://" in value:
            hidden = _HOST.sub(
                lambda m: m[1] if _LOOPBACK.fullmatch(m[1]) else _hashed(m[1]), value
            )
            return self.prose(re.sub(r"[?#].*", "", hidden))
        if os.path.isabs(value) or os.path.exists(value):  # noqa: PTH110, PTH117
            return self.prose(Path(value).name) if re.search(r"[/\\]", value) else value
        return self.value(value)

    def variable(self, name: str, value: str) -> str:
        """Outside the allow-list, only enough is kept to tell two values apart."""
        if is_allowed(name):
            return self.prose(value) if re.search(r"[/\\]", value) else self.value(value)
        if _SECRET_NAME.search(name):
            return _REDACTED
        return _hashed(value)

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {n: self.variable(n, variables[n]) for n in sorted(variables) if is_allowed(n)}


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
