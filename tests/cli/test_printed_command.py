"""The command in a comment plans the same run again."""

import json
import re
import shlex

import pytest
from msgspec.structs import replace

from bench._cli.main import build_parser
from bench._plan.request import settings_from
from bench._plan.setup import set_up
from bench._record.record import read_record
from bench._registry import Registry
from bench._report.documents.provenance import command
from command import ROOT
from in_process import printed

MODELS = list(Registry.discover().models)


@pytest.fixture
def planned(monkeypatch, tmp_path):
    """Returns the settings that a run of a command line would record."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bench._plan.variants.home_of", lambda model: "python")
    registry = Registry.discover()

    def plan(line):
        words = shlex.split(line)[1:]
        setup = set_up(
            settings_from(vars(build_parser(words[:1]).parse_args(words)), registry), registry
        )
        return replace(setup.settings, backends=tuple(v.choice for v in setup.variants))

    return plan


def same(settings):
    return settings.changed(quick=False, implied=())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "line",
    [
        "run",
        "run --quick",
        "run --corpus default --scenarios repeat,revisit,seen-shape,restart",
        "run --seed=-1 --threads 3 --min-effect 0 --cache keep --sequential --fidelity none",
        "soak --requests 9",
        "soak --corpus default --duration 90",
        "load --rate 2,0.5 --audible-limit 2s --repeat-rate 30%",
    ],
)
def test_for_every_model_and_workload(planned, model, line):
    is_empty = model in ("served", "custom")
    backends = "--backends 'server[url=http://127.0.0.1:1]'" if is_empty else ""
    first = planned(f"bench {line} --model {model} {backends}")
    assert same(planned(command(first))) == same(first)


def test_what_was_left_to_its_default_is_left_out(planned):
    assert command(planned("bench run --backends cpu")) == "bench run --backends cpu"


def test_a_real_run_repeats_with_its_encoding(bench):
    (bench.folder / "ru.txt").write_bytes("Привет.\nДа.\nНет.\n".encode("koi8-r"))
    flags = "--corpus ru.txt --encoding koi8-r --record-text --quick --processes 1 --sentences 2"
    bench(f"run --model tone {flags} --fidelity none --out first.jsonl")
    comment = printed("report", bench.folder / "first.jsonl", "--format", "markdown")
    bench(re.search(r"(?m)^bench (run .*)", comment)[1] + " --out second.jsonl")
    first, second = (read_record(bench.folder / f"{n}.jsonl").header for n in ("first", "second"))
    assert first.plan == second.plan
    assert {first.sentences[n].text for n in first.plan.rounds[0].novel} < {
        "Привет.",
        "Да.",
        "Нет.",
    }


@pytest.mark.parametrize("stored", ["tests/formats/1/parler.jsonl", "tests/formats/1/soak.jsonl"])
def test_an_old_record_names_a_corpus_that_was_not_its_default(stored, tmp_path):
    header = json.loads((ROOT / stored).read_bytes().partition(b"\n")[0])
    header["settings"]["corpus"] = "default"
    (tmp_path / "old.jsonl").write_text(json.dumps(header))
    assert "--corpus default" in printed("report", tmp_path / "old.jsonl", "--format", "markdown")
