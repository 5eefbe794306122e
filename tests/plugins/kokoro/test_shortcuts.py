"""What spares a first run its waiting: shipped lengths, and wheels that pip will not install."""

import io
import json
import os
import subprocess
import sys
import urllib.request
import zipfile
from functools import partial
from importlib import metadata

import bench_corpora
import pytest

from bench import Cache, ModelContext, Unavailable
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


@pytest.mark.slow
def test_other_weights_do_not_get_the_shipped_lengths():
    lengths, inputs = built_in("random")
    assert lengths.frames(inputs[:3]) == lengths.predicted(inputs[:3])


def test_a_wheel_that_is_not_the_published_one_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(urllib.request, "urlopen", lambda *_, **__: io.BytesIO(b"other"))
    with pytest.raises(Unavailable, match="not the published file"):
        wheels.download("kokoro", tmp_path / "kokoro.whl")


def add_package(folder, name, version=None):
    """Like the releases that pip picks from Python 3.13 on, it converts to a bare string."""
    (folder / name).mkdir()
    (folder / name / "__init__.py").touch()
    (folder / name / "espeak.py").write_text("EspeakG2P = lambda language: lambda text: 'bwenos'")
    if version:
        (info := folder / f"{name}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def printed_with(folder, program):
    """The cache gets the installed packages as its wheels, so that nothing is downloaded."""

    def pack(package, target):
        wheels.make_importable(package)
        installed = metadata.distribution(package)
        with zipfile.ZipFile(target, "w") as wheel:
            for file in installed.files:
                if file.suffix == ".py" or file.name == "METADATA":
                    wheel.writestr(file.as_posix(), file.read_binary())

    cache = Cache(folder / "cache")
    for name in ("kokoro", "misaki"):
        cache.obtain(f"kokoro/{name}.whl", "0.9.4", partial(pack, name))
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


@pytest.mark.parametrize(("version", "is_kept"), [("0.7.16", False), ("0.10.0+mine", True)])
def test_only_an_old_kokoro_gives_way_and_that_is_noted(tmp_path, version, is_kept):
    add_package(tmp_path, "kokoro", version)
    printed = printed_with(
        tmp_path,
        "from bench_kokoro.wheels import *; make_importable('kokoro');"
        "print(find_spec('kokoro').origin, substitution_notes('kokoro'))",
    )
    assert printed.startswith(str(tmp_path / ("kokoro" if is_kept else "cache")))
    assert (f"{version} is too old, so 0.9.4 ran" in printed) != is_kept
