"""What resuming needs and a record must not hold: real paths, and outputs awaiting a score."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from bench._api.cache import Cache
from bench._record.settings import FlatSettings, Settings


class RunState:
    def __init__(self, cache: Cache, run_id: str) -> None:
        self.folder: Path = cache.writable_folder("runs") / run_id

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The state is removed only if the run completes."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
        shutil.rmtree(self.folder, ignore_errors=True)

    def save(self, settings: Settings) -> None:
        # Not msgspec's JSON, which cannot hold a path that is not UTF-8.
        (self.folder / "settings.json").write_text(json.dumps(msgspec.to_builtins(settings.flat())))

    def settings(self) -> Settings | None:
        try:
            stored = json.loads((self.folder / "settings.json").read_bytes())
            return Settings.of(**asdict(msgspec.convert(stored, FlatSettings)))
        except (OSError, ValueError, msgspec.DecodeError):
            return None
