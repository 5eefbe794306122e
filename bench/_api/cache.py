"""The tool's own cache, which several runs may share at once."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench._api.errors import Unavailable


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def fingerprint(data: object) -> str:
    """Return a short, stable name for JSON data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class CachedFile:
    path: Path
    sha256: str


@dataclass(frozen=True)
class Cache:
    """Files by name and key. An entry counts only while it matches the hash stored beside it."""

    root: Path

    @classmethod
    def default(cls) -> "Cache":
        if chosen := os.environ.get("BENCH_CACHE_DIR"):
            return cls(Path(chosen).expanduser().absolute())
        # Imported late, like filelock below: a measuring worker may have neither.
        import platformdirs

        return cls(platformdirs.user_cache_path("tts-bench"))

    def find(self, name: str, key: object) -> CachedFile | None:
        """Return the entry if it is whole. `name` is a path such as "kokoro/weights.pth"."""
        path = self._path(name, key)
        try:
            promised = _sibling(path, "sha256").read_bytes()
            actual = file_sha256(path)
        except OSError:
            return None
        return CachedFile(path, actual) if promised == actual.encode() else None

    def obtain(self, name: str, key: object, build: Callable[[Path], object]) -> CachedFile:
        """Return the entry, having `build` write it first if it is missing or damaged."""
        if found := self.find(name, key):
            return found
        import filelock

        path = self._path(name, key)
        self.writable_folder(path.parent)
        with filelock.FileLock(_sibling(path, "lock")):
            if found := self.find(name, key):
                return found
            partial = _sibling(path, "partial")
            try:
                build(partial)
                sha256 = file_sha256(partial)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            _sibling(path, "sha256").write_bytes(sha256.encode())
        return CachedFile(path, sha256)

    def writable_folder(self, name: str | Path) -> Path:
        """Return a folder of the cache, which is made if it is missing."""
        folder = self.root / name
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
        raise Unavailable(
            f"Cannot write in the cache, {self.root}.",
            "Set BENCH_CACHE_DIR to a folder that you can write in.",
        )

    def _path(self, name: str, key: object) -> Path:
        plain = self.root / name
        return plain.with_stem(f"{plain.stem}-{fingerprint(key)}")


def _sibling(path: Path, extension: str) -> Path:
    return path.with_name(f"{path.name}.{extension}")
