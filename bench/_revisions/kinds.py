"""Tells source, built code and data apart."""

import re
from pathlib import Path, PurePath

_COMPILED_SOURCE = re.compile(
    r".*\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hip|m|mm|rs|go|pyx|pxd|swift|zig|java|kt|cs|ts|cmake)"
    r"|CMakeLists\.txt|Makefile|meson\.build|Cargo\.(?:toml|lock)|go\.mod"
)
_REQUIREMENTS = re.compile(
    r".*requirements.*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|(?:uv|poetry|pdm|Pipfile)\.lock"
    r"|environment\.ya?ml|package(?:-lock)?\.json"
)
_BUILT = re.compile(r".*\.(?:so(?:\.\d+)*|pyd|dll|dylib|exe|o|obj|a|lib|jar|class|wasm|node)")
_EXECUTABLE_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def is_source(path: str) -> bool:
    return path.endswith((".py", ".sh", ".js")) or needs_building(path)


def needs_building(path: str) -> bool:
    return bool(_COMPILED_SOURCE.fullmatch(PurePath(path).name))


def lists_requirements(path: str) -> bool:
    return bool(_REQUIREMENTS.fullmatch(PurePath(path).name))


def is_built(file: Path) -> bool:
    with file.open("rb") as opened:
        return bool(_BUILT.fullmatch(file.name)) or opened.read(4) in _EXECUTABLE_STARTS


def is_environment(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name == "node_modules" or any((folder / mark).exists() for mark in marks)


def is_tool_cache(folder: Path) -> bool:
    """Such as a compiler's, whose contents follow from another revision's sources."""
    marks = ("CACHEDIR.TAG", "CMakeCache.txt")
    return folder.name in ("__pycache__", ".git") or any((folder / m).exists() for m in marks)
