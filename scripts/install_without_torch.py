"""Installs bench into this Python, without torch and what else only its own models need."""

import subprocess
import sys
from importlib import invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path

_FOR_MODELS = (
    "attrs",
    "espeakng",
    "kokoro",
    "loguru",
    "onnx",
    "phonemizer",
    "torch",
    "transformers",
)


def pip_install(*arguments: str) -> None:
    # An environment that uv made has no pip.
    with_pip, with_uv = (
        (sys.executable, "-m", "pip", "install"),
        ("uv", "pip", "install", "--python", sys.executable),
    )
    subprocess.run(
        [*(with_pip if find_spec("pip") else with_uv), "--quiet", *arguments], check=True
    )


if __name__ == "__main__":
    # Every commit has the same version number, so whichever bench is there is replaced.
    pip_install("--no-deps", "--force-reinstall", str(Path(__file__).parents[1]))
    invalidate_caches()
    wanted = (line for line in metadata.requires("tts-bench") or () if "extra ==" not in line)
    pip_install(*(line for line in wanted if not line.startswith(_FOR_MODELS)))
