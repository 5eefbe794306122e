"""What spares a first run its waiting: shipped lengths, and wheels that pip will not install."""

import io
import json
import os
import subprocess
import sys
import urllib.request
import zipfile
from importlib import metadata

import bench_corpora
import pytest

from bench import Cache, ModelContext, Unavailable, Wheel
from bench_kokoro import wheels
from bench_kokoro.lengths import SHIPPED, input_key
from bench_kokoro.model import Kokoro


def built_in(weights):
    model = Kokoro(ModelContext({"weights": weights, "voice": None}, Cache.default(), print))
    sentences = bench_corpora.bench_corpora()[0].sentences()
    return model.lengths, [model.prepare(sentence).input for sentence in sentences]


def test_shipped_lengths_cover_the_corpus_and_are_the_models_own():
    lengths, inputs = built_in(None)
    shipped = json.loads(SHIPPED.read_bytes())
    assert shipped["weights"] == lengths.weights_key
    assert set(map(input_key, inputs)) <= shipped["frames"].keys()
    assert lengths.frames(inputs[::90]) == lengths.predicted(inputs[::90])


def test_other_weights_do_not_get_the_shipped_lengths():
    lengths, inputs = built_in("random")
    assert lengths.frames(inputs[:3]) == lengths.predicted(inputs[:3])


def test_a_wheel_that_is_not_the_published_one_is_refused(monkeypatch):
    monkeypatch.setattr(urllib.request, "urlopen", lambda *_, **__: io.BytesIO(b"other"))
    with pytest.raises(Unavailable, match="not the published file"):
        Wheel("a/b", "kokoro.whl", "0" * 64).fetch()


def add_package(folder, name, version=None):
    """Like the releases that pip picks from Python 3.13 on, it converts to a bare string."""
    (folder / name).mkdir()
    (folder / name / "__init__.py").touch()
    (folder / name / "espeak.py").write_text("EspeakG2P = lambda language: lambda text: 'bwenos'")
    if version:
        (info := folder / f"{name}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def printed_with(folder, program):
    """The cache gets the installed misaki as its wheel, so that nothing is downloaded."""

    def pack(target):
        wheels.make_importable("misaki")
        with zipfile.ZipFile(target, "w") as wheel:
            for file in metadata.files("misaki"):
                if file.suffix == ".py" or file.name == "METADATA":
                    wheel.writestr(file.as_posix(), file.read_binary())

    name, sha256 = "wheels/misaki-0.9.4-py3-none-any.whl", wheels._WHEELS["misaki"][1]
    (cache := Cache(folder / "cache")).obtain(name, sha256, pack)
    variables = {"PYTHONPATH": str(folder), "BENCH_CACHE_DIR": str(cache.root), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
    )
    return done.stdout + done.stderr


SPANISH = "from bench_kokoro.phonemes import *; print(Phonemizer('es')('El gato duerme.'))"


def test_an_old_misaki_gives_way_to_the_wheel(tmp_path):
    add_package(tmp_path, "misaki", "0.7.4")
    assert printed_with(tmp_path, SPANISH) == "el ɣˈato dwˈeɾme.\n"


def test_a_misaki_of_unknown_version_never_gives_one_phoneme(tmp_path):
    add_package(tmp_path, "misaki")
    assert "has another interface" in printed_with(tmp_path, SPANISH)


def test_an_old_kokoro_is_refused_and_not_measured_under_another_version(tmp_path):
    add_package(tmp_path, "kokoro", "0.7.16")
    (tmp_path / "kokoro/model.py").write_text("def KModel(config, model): pass")
    printed = printed_with(tmp_path, "from bench_kokoro import stock; stock.untrained()")
    assert "too old. Run `pip install --no-deps --ignore-requires-python kokoro==0.9.4`" in printed
