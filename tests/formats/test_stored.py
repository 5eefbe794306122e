"""What users stored with a release opens, whole, in every later one. Never edit those files."""

import json
from pathlib import Path

import msgspec
import pytest

from bench import api
from bench._corpus.corpus import load_corpus
from bench._digest.sources import read_one
from bench._judge.judgement import Judgement
from bench._plan.config import Config
from bench._record.record import read_record
from bench._registry import Registry
from surface import surface

HERE = Path(__file__).parent
# By its first words, the kind of each stored warning, and whom it concerns.
STORED_NOTES = {
    "3 of the 7 texts": ["preparation"],
    "Noisy machine: other programs": ["busy-cpu"],
    "In a replay": ["replay"],
    "pyperf advises tuning": ["system-settings"],
    "A server has its own weights": ["plugin-background", "running", "started"],
    "`running` is graded only against": ["stand-in-reference", "started"],
    "`running` ends its answers": ["plugin", "running"],
    "A server that was already running": ["already-running", "running"],
}


def assert_holds(found, stored, path=""):
    """Later releases may add keys, and may lose or change none."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in found, f"{path}/{key} is gone"
            assert_holds(found[key], value, f"{path}/{key}")
    elif isinstance(stored, list):
        for index, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{path}/{index}")
    else:
        assert found == (pytest.approx(stored) if isinstance(stored, float) else stored), path


def as_json(value):
    return json.loads(msgspec.json.encode(value))


@pytest.mark.parametrize("path", sorted(HERE.glob("*/*.jsonl")), ids=lambda path: path.name)
def test_a_stored_record_loses_no_line_and_no_field(path):
    record = read_record(path)
    assert (record.complete, record.edited) == (True, False)
    stored = [json.loads(line) for line in path.read_bytes().splitlines()]
    header = as_json(record.header) | {"settings": as_json(record.header.settings.flat())}
    assert_holds([header, *as_json(record.events)], stored)


def test_the_first_formats_record_and_comment_give_the_figures_that_they_gave(bench):
    stored = json.loads((HERE / "1/tone.report.json").read_bytes())
    assert_holds(bench.json(f"report {HERE / '1/tone.jsonl'}"), stored)

    digest, _ = read_one(str(HERE / "1/tone.comment.md"))
    ratios = {(c.backend, c.scenario): c.ratio for c in Judgement(digest).as_json()["comparisons"]}
    wanted = {(c["backend"], c["scenario"]): c["ratio"] for c in stored["comparisons"]}
    assert ratios == pytest.approx(wanted, rel=1e-3)
    decided = bench.json(f"decide {HERE / '1/tone.comment.md'} --repeat-rate 0 --requests 100")
    assert [group["default"] for group in decided["groups"]] == ["steady"]


@pytest.mark.parametrize("name", ["soak", "replay", "servers"])
def test_other_kinds_of_run_give_the_figures_that_they_gave(name):
    stored = json.loads((HERE / f"1/{name}.report.json").read_bytes())
    found = api.load(HERE / f"1/{name}.jsonl")
    # Notes may be reworded, and the snapshots hold their words. None may be lost.
    for warning in stored.pop("warnings"):
        (wanted,) = (note for start, note in STORED_NOTES.items() if warning.startswith(start))
        (note,) = (each for each in found["notes"] if [each["kind"], *each["labels"]] == wanted)
        assert note["text"] in found["warnings"]
    if name == "servers":
        # A corrected result: 20 ms were planted, and reads of one chunk were taken for chunks.
        for scenario in ("novel", "repeat"):
            figures = stored["backends"]["started"][scenario]
            for each in (figures, figures["by_length"]["short"]):
                each["gap_ms"] = pytest.approx(21, abs=1.5)
    # So may advice, and a ratio's interval may only have become narrower.
    for now, then in zip(found["comparisons"], stored["comparisons"], strict=True):
        del then["needs"]
        for prefix in ("", "mean_"):
            low, high = (then.pop(prefix + end, None) for end in ("low", "high"))
            assert low is None or low * 0.999999 <= now[prefix + "low"] < now[prefix + "high"]
            assert high is None or now[prefix + "high"] <= high * 1.000001
            if then.get(prefix + "verdict") == "undecided":
                del then[prefix + "verdict"]
                then.pop("rounds_needed", None)
    assert_holds(found, stored)


def test_a_frozen_corpus_keeps_its_phonemes_and_its_repeats():
    path = HERE / "1/frozen.corpus"
    stored = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert as_json(load_corpus(str(path), Registry()).requests) == stored


def test_a_bench_toml_names_the_variants_that_it_named():
    named = Config.read(HERE / "1/bench.toml").variants
    assert {name: (choice.backend, choice.options) for name, choice in named.items()} == {
        "steady": ("synthetic", {"ms": "2", "busy": "false"}),
        "Spiky": (
            "synthetic",
            {"shape_ms": "4.5", "env.OMP_SCHEDULE": "guided", "env.MODELS": r"C:\tools\new"},
        ),
    }


def test_the_released_surface_has_only_grown():
    assert_holds(as_json(surface()), json.loads((HERE / "surface.json").read_bytes()))
