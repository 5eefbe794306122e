"""Files that are fetched or made once, and then checked. Several runs may share them at once."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench._api.errors import Unavailable

_SHA256 = re.compile(r"[0-9a-f]{64}")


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


@dataclass(frozen=True)
class HubFile:
    """Files from the Hugging Face hub. One that is already downloaded needs no network."""

    repository: str
    name: str

    def __str__(self) -> str:
        return f"{self.repository}/{self.name}"

    def local(self) -> CachedFile | None:
        """Return the downloaded copy, if there is one and it is undamaged."""
        path = self._downloaded()
        return _verified(path, is_new=False) if path else None

    def fetch(self, say: Callable[[str], None]) -> CachedFile:
        """Return that copy or a new one, or raise `Unavailable`."""
        if found := self.local():
            return found
        say(f"Downloading {self}")
        # Unless forced, the client reuses any blob that it has, damaged or not.
        for force in (True,) if self._downloaded() else (False, True):
            if found := _verified(self._download(force=force), is_new=True):
                return found
        raise Unavailable(
            f"The download of {self} does not have the hash that the hub gives for it.",
            "Check your proxy or HF_ENDPOINT, or name a local file.",
        )

    def _download(self, *, force: bool) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, self.name, force_download=force))
        except Exception as error:  # Its types differ between versions of the hub's client.
            is_absent = getattr(getattr(error, "response", None), "status_code", None) == 404
            suspect = "the name" if is_absent else "the connection to huggingface.co"
            raise Unavailable(
                f"Could not download {self} ({_first_line(error.__cause__ or error)}).",
                f"Check {suspect}, or name a local file.",
            ) from error

    def _downloaded(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache  # A measuring worker may not have it.

        found = try_to_load_from_cache(self.repository, self.name)
        return Path(found) if isinstance(found, str) else None


@dataclass(frozen=True)
class Wheel:
    """A pure-Python package from PyPI, to be put on `sys.path` where it cannot be installed."""

    folder: str
    """The part of its address before its name, after `packages/`."""
    name: str
    sha256: str

    def fetch(self) -> CachedFile:
        """Return the cache's copy, downloaded if it is missing, or raise `Unavailable`."""
        return Cache.default().obtain(f"wheels/{self.name}", self.sha256, self._download)

    def _download(self, target: Path) -> None:
        from urllib.request import urlopen

        address = f"https://files.pythonhosted.org/packages/{self.folder}/{self.name}"
        remedy = "Check the connection to PyPI."
        try:
            with urlopen(address, timeout=60) as got:
                target.write_bytes(got.read())
        except OSError as error:
            raise Unavailable(f"Could not download {self.name} ({error}).", remedy) from error
        if file_sha256(target) != self.sha256:
            raise Unavailable(f"The download of {self.name} is not the published file.", remedy)


def _verified(path: Path, *, is_new: bool) -> CachedFile | None:
    sha256 = file_sha256(path)
    # A large file is a link to a blob that is named after its SHA-256. That may be a link too,
    # to a name of the same length which is another kind of hash.
    blob = path.readlink().name if path.is_symlink() else ""
    expected = blob if _SHA256.fullmatch(blob) else _first_seen(path, sha256, is_new=is_new)
    return CachedFile(path, sha256) if sha256 == expected else None


def _first_seen(path: Path, sha256: str, *, is_new: bool) -> str:
    """The hub's cache has no SHA-256 for a small file, or for any where it cannot make links."""
    note = Cache.default().root / "hub" / f"{fingerprint(str(path.absolute()))}.sha256"
    with suppress(OSError):  # A cache that cannot be written is no reason to refuse the file.
        noted = note.read_bytes().decode(errors="replace") if note.exists() else ""
        if _SHA256.fullmatch(noted) and not is_new:
            return noted
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_bytes(sha256.encode())
    return sha256


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].removesuffix(": None.")
