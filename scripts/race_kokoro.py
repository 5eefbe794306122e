"""Runs Kokoro's fastest variants beside OpenVINO, sherpa-onnx and a release's compile and export.

    bench env create tts piper-tts sherpa-onnx
    python -m scripts.race_kokoro FOLDER RELEASE

It fills FOLDER with what they load, and leaves the record there as kokoro-speed.jsonl.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

from bench_kokoro import voices
from bench_kokoro.config import MAX_PHONEMES, SAMPLE_RATE, STYLE_WIDTH, VOCABULARY
from scripts import example_files

_ROOT = Path(__file__).parents[1]
_BENCH = (sys.executable, "-m", "bench")

_PLUGIN = """
from dataclasses import replace

from bench import hookimpl
from released_torch import plugin


@hookimpl
def bench_backends():
    backends = {backend.name: backend for backend in plugin.bench_backends()}
    return [replace(backends["compile"], name="released-compile")]
"""

_SHERPA = """
import sherpa_onnx as so
from piper.phonemize_espeak import EspeakPhonemizer

kokoro = so.OfflineTtsKokoroModelConfig("sherpa.onnx", "sherpa-voices.bin", "sherpa-tokens.txt")
tts = so.OfflineTts(so.OfflineTtsConfig(so.OfflineTtsModelConfig(kokoro=kokoro, num_threads=2)))
espeak, config = EspeakPhonemizer(), so.GenerationConfig()
config.silence_scale = 1


def speak(text):
    config.phoneme_codepoints = [[*map(ord, part)] for part in espeak.phonemize("en-us", text)]
    return tts.generate(text, config)
"""


def _release(folder: Path, revision: str) -> None:
    """Write the release's ONNX export, and its torch backends as a plugin under another name."""
    tree = folder / "release"
    subprocess.run(["git", "clone", "-q", _ROOT, tree], check=True)
    subprocess.run(["git", "checkout", "-q", revision], cwd=tree, check=True)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target=site", "."]
    subprocess.run(install, cwd=tree, check=True)
    own = {"PYTHONPATH": str(tree / "site"), "BENCH_CACHE_DIR": str(tree / "cache")}
    export = [*_BENCH, "export", "--backend", "onnx", "--out", str(folder / "released")]
    subprocess.run(export, cwd=tree, env=os.environ | own, check=True)
    (package := folder / "released_torch").mkdir()
    for source in (tree / "plugins/bench_torch").glob("*.py"):
        renamed = source.read_bytes().replace(b"bench_torch", b"released_torch")
        (package / source.name).write_bytes(renamed)
    (folder / "released.py").write_text(_PLUGIN, encoding="utf-8")


def _sherpa(folder: Path) -> None:
    """sherpa-onnx runs the community's graph, once that says what it is."""
    example_files.write(folder)
    model = onnx.load(folder / "kokoro-v1.0.onnx")
    shape = (MAX_PHONEMES, 1, STYLE_WIDTH)
    metadata = {"model_type": "kokoro", "version": 1, "has_espeak": 1, "voice": "en-us"}
    metadata |= {"sample_rate": SAMPLE_RATE, "n_speakers": 1}
    metadata["style_dim"] = ",".join(map(str, shape))
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, folder / "sherpa.onnx")
    np.broadcast_to(voices.built_in().styles, shape).tofile(folder / "sherpa-voices.bin")
    tokens = (f"{symbol} {index}\n" for symbol, index in ({"$": 0} | VOCABULARY).items())
    (folder / "sherpa-tokens.txt").write_text("".join(tokens), encoding="utf-8")
    (folder / "sherpa_kokoro.py").write_text(_SHERPA, encoding="utf-8")


def race(folder: Path) -> None:
    backends = (
        "cpu,cpu[shapes=exact],released-compile,onnx[export=true],onnx[file=released/model.onnx],"
        "openvino,sherpa-onnx=function[call=sherpa_kokoro.py:speak,env=tts]"
    )
    run = [*_BENCH, "run", "--plugin", "released.py", "--model", "kokoro", "--backends", backends]
    run += ["--sentences", "3", "--processes", "3", "--scenarios", "novel"]
    run += ["--out", "kokoro-speed.jsonl"]
    subprocess.run(run, cwd=folder, env=os.environ | {"PYTHONPATH": str(folder)}, check=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    _sherpa(folder)
    _release(folder, sys.argv[2])
    race(folder)
