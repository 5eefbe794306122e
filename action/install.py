"""Installs bench beside the project's packages, without what only its own models need."""

import subprocess
import sys
from importlib import invalidate_caches, metadata
from pathlib import Path

_FOR_MODELS = ("kokoro", "onnx", "torch")


def pip_install(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *arguments], check=True)


if __name__ == "__main__":
    # An earlier step may have installed all of it, for a built-in model.
    if not metadata.entry_points(group="bench"):
        pip_install("--no-deps", str(Path(__file__).parents[1]))
        invalidate_caches()
        wanted = (line for line in metadata.requires("tts-bench") or () if "extra ==" not in line)
        pip_install(*(line for line in wanted if not line.startswith(_FOR_MODELS)))
