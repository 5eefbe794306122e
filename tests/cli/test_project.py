"""A project's bench.toml, and the command that another person with its checkout can paste."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from bench import InputError
from bench._cli.main import build_parser
from bench._plan import flags
from bench._plan.request import read_keywords, run_settings, with_run_table
from bench._plan.setup import public_settings, set_up
from bench._record.privacy import Scrubber
from bench._registry import Registry
from bench._report.documents.provenance import command

CONFIG = """
[variants.ours]
backend = "function"
options = { call = "src/tts.py:speak" }
environment = { OUR_MODE = "fast" }

[run]
backends = ["ours"]
sweep = { threads = [1, 2] }
corpus = "data/some text.txt"
encoding = "utf-8"
quick = true
seed = 3
min-effect = 5
"""
SPEAK = "import numpy\ndef speak(text): return numpy.sin(numpy.arange(800 * len(text)) / 9), 16000"


def git(*words):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *words], check=True, capture_output=True)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    top = tmp_path / "clone"
    text = "\n".join(f"Sentence number {word}." for word in "abcdefghijklmnop")
    files = {"bench.toml": CONFIG, "src/tts.py": SPEAK, "data/some text.txt": text}
    for name, content in {
        **files,
        "ci/bench.toml": '[run]\ncorpus = "own.txt"',
        "ci/own.txt": text,
        "../home/my.txt": text,
    }.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(content)
    monkeypatch.chdir(top)
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    return top


def planned(line, said=None):
    """Return what the line plans, and the command that its comment would print."""
    arguments = vars(build_parser(["run"]).parse_args(shlex.split(line)[1:]))
    values = with_run_table(arguments, False, (said if said is not None else []).append)
    registry = Registry.discover()
    setup = set_up(run_settings(values, registry, Path()), registry)
    settings = replace(setup.settings, backends=tuple(v.choice for v in setup.variants))
    plan = settings.changed(quick=False, implied=(), overruled=(), spellings={}, backends=())
    labels = [variant.label for variant in setup.variants]
    printed = command(public_settings(settings, Scrubber(options=setup.private_values)))
    return (plan.changed(corpus=Path(plan.text.corpus).resolve()), labels), printed


def test_the_whole_request_is_bench_run_and_its_comment_repeats_it(bench, project):
    bench.folder = project
    done = bench(
        "run --processes 1 --sentences 1 --scenarios novel --fidelity none --out ../first.jsonl"
    )
    assert done.stderr.splitlines()[0] == (
        "From bench.toml: --backends ours --sweep threads=1,2 --corpus 'data/some text.txt' "
        "--encoding utf-8 --quick --seed 3 --min-effect 5"
    )
    comment = bench("report ../first.jsonl --format markdown").stdout
    line = re.search(r"(?m)^bench (run .*)", comment)[1]
    assert "--backends ours --sweep threads=1,2 --corpus 'data/some text.txt'" in line
    git("clone", ".", "../theirs")
    bench.folder = project.with_name("theirs")
    bench(f"{line} --out ../second.jsonl")
    first, second = (bench.lines("header", f"../{n}.jsonl")[0] for n in ("first", "second"))
    assert (first["plan"], first["variants"]) == (second["plan"], second["variants"])


@pytest.mark.parametrize(
    ("folder", "typed", "shown"),
    [
        (
            ".",
            "--seed 0 --no-quick --min-effect 3 --sentences 1",
            "--no-quick --sentences 1 --seed 0 --min-effect 3",
        ),
        (".", "--corpus short", "--corpus short --quick"),
        (".", "--backends 'x=ours[threads=1]'", "--backends 'x=ours[threads=1]' --corpus"),
        (".", "--backends 'function[call=./src/tts.py:speak]'", "[call=./src/tts.py:speak]"),
        (".", "--config ci/bench.toml --model tone", "--config ci/bench.toml --corpus ci/own.txt"),
        ("ci", "--model tone", "--config ci/bench.toml --corpus ci/own.txt"),
        ("src", "--config ../bench.toml", "ours --sweep threads=1,2 --corpus 'data/some text.txt'"),
    ],
)
def test_the_printed_command_plans_the_same_from_the_top(
    folder, typed, shown, project, monkeypatch
):
    monkeypatch.chdir(folder)
    plan, printed = planned(f"bench run {typed}")
    assert shown in printed
    monkeypatch.chdir(project)
    assert planned(printed)[0] == plan


@pytest.mark.parametrize("typed", ["../home/my.txt", "{top}/../home/my.txt", "{top}/ci/own.txt"])
def test_a_path_that_is_absolute_or_outside_keeps_no_folder(typed, project):
    _, printed = planned(f"bench run --corpus {typed.format(top=project)}")
    assert f"--corpus {Path(typed).name} " in printed


def test_secrets_stay_hidden_beside_public_paths():
    backends = "function[call=src/tts.py:speak,api_key=hunter2,env.MINE=hunter3]"
    _, printed = planned(f"bench run --backends '{backends}' --sweep password=hunter4,hunter5")
    assert "call=src/tts.py:speak" in printed
    assert "hunter" not in printed


def test_a_variant_that_others_lack_is_spelled_out(project):
    (project / "bench.toml").write_text(CONFIG.replace("fast", "slow"))
    assert "'ours=function[call=src/tts.py:speak,env.OUR_MODE=<hash" in planned("bench run")[1]


def test_keywords_overrule_it_and_a_resumed_run_does_not_read_it():
    values = with_run_table(read_keywords({"quick": False, "seed": 1}), False, lambda text: None)
    assert (values["quick"], values["seed"], values["min_effect"]) == (False, 1, 0.05)
    assert with_run_table(read_keywords({"replay": False}), True, pytest.fail) == {"overruled": ()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sentence = 2", "Did you mean `sentences`"),
        ("sentences = 0", "run.sentences: .* above zero"),
        ('quick = "yes"', "run.quick: .* no value"),
        ("corpus = { a = 1 }", "no table"),
        ('config = "other.toml"', "no key in bench.toml: run called `config`"),
    ],
)
def test_a_mistake_is_traced_to_its_key(line, message, project):
    (project / "bench.toml").write_text(f"[run]\n{line}")
    with pytest.raises(InputError, match=message):
        planned("bench run")


def test_a_flag_goes_with_one_that_exists():
    assert {flag.goes_with for flag in flags.RUN} <= {"", *(flag.field for flag in flags.RUN)}
