"""Fills a folder with the examples of docs/examples/functions and the files that they load.

    python -m scripts.example_files FOLDER

Kokoro gets the file and the voice of the `onnx` backend, so that the two can be compared.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx

from bench import HubFile
from bench_kokoro import voices
from bench_piper import voice as piper_voices

_EXAMPLES = Path(__file__).parents[1] / "docs/examples/functions"
_PIPER = "en_US-ljspeech-medium"
_KOKORO = HubFile("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")


def write(folder: Path) -> None:
    shutil.copytree(_EXAMPLES, folder, dirs_exist_ok=True)
    _kokoro(folder)
    _piper_and_sherpa(folder)


def _kokoro(folder: Path) -> None:
    shutil.copyfile(_KOKORO.fetch(print).path, folder / "kokoro-v1.0.onnx")
    with (folder / "voices-v1.0.bin").open("wb") as file:
        np.savez(file, built_in=np.broadcast_to(voices.built_in().styles, (510, 1, 256)))


def _piper_and_sherpa(folder: Path) -> None:
    """sherpa-onnx runs the same graph, once that carries the voice's configuration."""
    graph = piper_voices.locate(_PIPER, print).graph.path
    described = HubFile("rhasspy/piper-voices", f"en/en_US/ljspeech/medium/{_PIPER}.onnx.json")
    shutil.copyfile(graph, folder / f"{_PIPER}.onnx")
    copied = shutil.copyfile(described.fetch(print).path, folder / f"{_PIPER}.onnx.json")
    config = json.loads(copied.read_bytes())
    tokens = (f"{symbol} {ids[0]}\n" for symbol, ids in config["phoneme_id_map"].items())
    (folder / "tokens.txt").write_text("".join(tokens), encoding="utf-8")
    model = onnx.load(folder / f"{_PIPER}.onnx")
    metadata = {"model_type": "vits", "comment": "piper", "language": "English", "has_espeak": "1"}
    metadata |= {"voice": config["espeak"]["voice"], "n_speakers": "1"}
    onnx.helper.set_model_props(
        model, metadata | {"sample_rate": str(config["audio"]["sample_rate"])}
    )
    onnx.save(model, folder / "vits.onnx")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
