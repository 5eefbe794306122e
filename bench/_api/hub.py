"""Files from the Hugging Face hub. One that is already downloaded needs no network."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench._api.cache import CachedFile, file_sha256
from bench._api.errors import Unavailable


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str

    def __str__(self) -> str:
        return f"{self.repository}/{self.name}"

    def local(self) -> CachedFile | None:
        """Return the downloaded copy, if there is one and it is undamaged."""
        if (path := self._downloaded()) is None:
            return None
        sha256 = file_sha256(path)
        # The hub's cache links each large file to a blob that is named after its hash.
        blob = path.resolve().name
        damaged = re.fullmatch(r"[0-9a-f]{64}", blob) and blob != sha256
        return None if damaged else CachedFile(path, sha256)

    def fetch(self, say: Callable[[str], None]) -> CachedFile:
        """Return that copy or a new one, or raise `Unavailable`."""
        from huggingface_hub import hf_hub_download

        if found := self.local():
            return found
        damaged = self._downloaded() is not None
        say(f"Downloading {self}")
        try:
            path = Path(hf_hub_download(self.repository, self.name, force_download=damaged))
        except Exception as error:  # Its types differ between versions of the hub's client.
            is_absent = getattr(getattr(error, "response", None), "status_code", None) == 404
            suspect = "the name" if is_absent else "the connection to huggingface.co"
            raise Unavailable(
                f"Could not download {self} ({_first_line(error.__cause__ or error)}).",
                f"Check {suspect}, or name a local file.",
            ) from error
        return CachedFile(path, file_sha256(path))

    def _downloaded(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache  # A measuring worker may not have it.

        found = try_to_load_from_cache(self.repository, self.name)
        return Path(found) if isinstance(found, str) else None


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].removesuffix(": None.")
