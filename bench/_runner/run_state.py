"""What resuming needs and a record must not hold: real paths, and outputs awaiting a score."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from bench._api.cache import Cache
from bench._record.header import Settings


class RunState:
    def __init__(self, cache: Cache, run_id: str) -> None:
        self.folder: Path = cache.root / "runs" / run_id

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The state is removed only if the run completes."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
        shutil.rmtree(self.folder, ignore_errors=True)

    def save(self, settings: Settings) -> None:
        (self.folder / "settings.json").write_bytes(msgspec.json.encode(settings))

    def settings(self) -> Settings | None:
        try:
            return msgspec.json.decode((self.folder / "settings.json").read_bytes(), type=Settings)
        except (OSError, ValueError, msgspec.DecodeError):
            return None
