"""Files from the Hugging Face hub. One that is already downloaded needs no network."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from bench import CachedFile, Unavailable, file_sha256

OFFICIAL = "hexgrad/Kokoro-82M"
COMMUNITY = "onnx-community/Kokoro-82M-v1.0-ONNX"


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str

    def __str__(self) -> str:
        return f"{self.repository}/{self.name}"

    def local(self) -> CachedFile | None:
        """Return the downloaded copy, if there is one and it is undamaged."""
        found = try_to_load_from_cache(self.repository, self.name)
        if not isinstance(found, str):
            return None
        sha256 = file_sha256(Path(found))
        # The hub's cache links each large file to a blob that is named after its hash.
        blob = Path(found).resolve().name
        damaged = re.fullmatch(r"[0-9a-f]{64}", blob) and blob != sha256
        return None if damaged else CachedFile(Path(found), sha256)

    def fetch(self, say: Callable[[str], None]) -> CachedFile:
        if found := self.local():
            return found
        damaged = isinstance(try_to_load_from_cache(self.repository, self.name), str)
        say(f"Downloading {self}")
        try:
            path = Path(hf_hub_download(self.repository, self.name, force_download=damaged))
        except Exception as error:  # Its types differ between versions of the hub's client.
            raise Unavailable(
                f"Could not download {self} ({_first_line(error.__cause__ or error)}).",
                "Check the connection to huggingface.co, or name a local file.",
            ) from error
        return CachedFile(path, file_sha256(path))


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].removesuffix(": None.")


OFFICIAL_CHECKPOINT = HubFile(OFFICIAL, "kokoro-v1_0.pth")
COMMUNITY_GRAPHS = {
    "fp32": HubFile(COMMUNITY, "onnx/model.onnx"),
    "fp16": HubFile(COMMUNITY, "onnx/model_fp16.onnx"),
    "int8": HubFile(COMMUNITY, "onnx/model_quantized.onnx"),
}
