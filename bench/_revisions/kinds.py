"""Tells source, built code, weights and other data apart."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

_COMPILED_SOURCE = re.compile(
    r".*\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hip|m|mm|rs|go|pyx|pxd|swift|zig|java|kt|cs|ts)"
)
_RECIPE = re.compile(
    r".*\.cmake|CMakeLists\.txt|Makefile|meson\.build|Cargo\.(?:toml|lock)|go\.mod"
)
_SCRIPT = re.compile(r".*\.(?:py|sh|js|mjs|rb|pl)")
_SETTINGS = re.compile(r"\.env.*|.*\.(?:env|json|ya?ml|toml|cfg|ini|conf)")
_LIBRARY = re.compile(r".*\.(?:so(?:\.\d+)*|pyd|dll|dylib)")
_BUILT = re.compile(rf"{_LIBRARY.pattern}|.*\.(?:exe|o|obj|a|lib|jar|class|wasm|node)")
_EXECUTABLE_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_WEIGHTS = re.compile(
    r".*\.(?:onnx|onnx_data|ort|pt|pth|pte|ckpt|safetensors|bin|gguf|ggml|np[yz]|h5|pb|tflite"
    r"|engine|nemo|model)"
)
_PART_OF_MODEL = re.compile(r"(?:\w+_)?config\.json|(?:tokenizer|tokens|vocab|merges|lexicon).*")
_LARGE = 16 << 20


def compiled_among(changed: Iterable[str], files: Iterable[str]) -> list[str]:
    """Return the changed paths that need building. A Makefile alone builds nothing."""
    if not any(map(_COMPILED_SOURCE.fullmatch, files)):
        return []
    return sorted(
        path
        for path in changed
        if _COMPILED_SOURCE.fullmatch(path) or _RECIPE.fullmatch(PurePath(path).name)
    )


def can_run(file: Path) -> bool:
    # Not by its mode, since some file systems call every file executable.
    return os.path.isfile(file) and (is_script(file) or is_built(file))  # noqa: PTH113


def is_script(file: Path) -> bool:
    return bool(_SCRIPT.fullmatch(file.name)) or _start(file, 2) == b"#!"


def holds_settings(file: Path) -> bool:
    return bool(_SETTINGS.fullmatch(file.name))


def is_library(file: Path) -> bool:
    return bool(_LIBRARY.fullmatch(file.name))


def is_built(file: Path) -> bool:
    return bool(_BUILT.fullmatch(file.name)) or _start(file, 4) in _EXECUTABLE_STARTS


def names_weights(name: str) -> bool:
    return bool(_WEIGHTS.fullmatch(name))


def is_weights(file: Path) -> bool:
    if not file.is_file():
        return False
    is_large_data = file.stat().st_size > _LARGE and b"\0" in _start(file, 4096)
    return names_weights(file.name) or (is_large_data and not is_built(file))


def is_part_of_model(file: Path) -> bool:
    return bool(_PART_OF_MODEL.fullmatch(file.name))


def is_lfs_pointer(file: Path) -> bool:
    is_small = not file.is_symlink() and 100 < file.stat().st_size < 1024
    return is_small and _start(file, 24) == b"version https://git-lfs."


def is_record(file: Path) -> bool:
    return file.suffix == ".jsonl" and _start(file, 26) == b'{"type":"header","format":'


def is_environment(folder: Path) -> bool:
    return folder.name == "node_modules" or _holds(folder, "pyvenv.cfg", "conda-meta")


def is_tool_cache(folder: Path) -> bool:
    """Such as a compiler's, whose contents follow from another revision's sources."""
    if folder.name in ("__pycache__", ".git"):
        return True
    is_marked = _holds(folder, "CACHEDIR.TAG", "CMakeCache.txt") and not is_environment(folder)
    # Hugging Face's cache bears the same mark.
    return is_marked and not any(folder.glob("models--*")) and not any(folder.glob("hub/models--*"))


def _holds(folder: Path, *names: str) -> bool:
    return any(os.path.lexists(folder / name) for name in names)


def _start(file: Path, length: int) -> bytes:
    if not file.is_file() or not os.access(file, os.R_OK):
        return b""
    with file.open("rb") as opened:
        return opened.read(length)
