import re
import subprocess
import sys

import pytest

from bench import InputError, api
from command import ROOT
from speech_server import serving

PROPOSING = """
import bench

@bench.hookimpl
def bench_candidates(model):
    tuned = [bench.Candidate("synthetic", {"ms": ms}) for ms in ("1", "60")]
    stock = bench.Candidate("synthetic", {"ms": "30"}, is_stock=True)
    return [*tuned, stock, bench.Candidate("onnx")]
"""


def tune(simulation, backends, flags="", status=0):
    report = simulation.report(f"tune --backends {backends} {flags}", status)
    return simulation.shown, report


def test_the_winner_is_the_fastest_that_qualifies_and_is_confirmed_on_other_sentences(simulation):
    backends = (
        "stock=planted[ms=60],slow=planted[ms=150],good=planted[ms=20,noise=0.02],"
        "quiet=planted[ms=1,gain=0],large=planted[ms=1,mb=300]"
    )
    shown, report = tune(simulation, backends, "--max-memory 250M")
    rows = report["backends"]
    assert report["finding"].startswith("Use `good`.")
    assert {label: row["finished"]["reason"] for label, row in rows.items()} == {
        "stock": "confirmed",
        "slow": "slower",
        "good": "confirmed",
        "quiet": "barred",
        "large": "barred",
    }
    assert "`large` cannot win: it needs" in shown
    gain = next(c for c in report["comparisons"] if c["backend"] == "good")
    assert (gain["rounds"], gain["pairs"], gain["verdict"]) == (4, 12, "faster")
    assert rows["good"]["novel"]["n"] == 12 + 3 * rows["good"]["chosen_after"]
    assert rows["slow"]["novel"]["n"] == 3
    (group,) = simulation.json(f"decide {simulation.out} --max-memory 250M")["groups"]
    assert group["leader"] == "good"


def test_plugins_propose_and_the_printed_lines_work(bench):
    bench.add_plugin("proposing", PROPOSING)
    shown = bench("tune --model tone --out run.jsonl --sentences 2").stdout
    assert bench.json("report run.jsonl")["baseline"] == "synthetic[ms=30]"
    table, program = re.search(r"(?s)(\[variants.*?\}).*(from bench.*)", shown).groups()
    assert 'ms = "1"' in table
    (bench.folder / "bench.toml").write_text(table)
    lines = [*map(str.strip, program.splitlines()), "print(samples.std() > 0, rate)"]
    ran = subprocess.check_output([sys.executable, "-c", "\n".join(lines)], cwd=bench.folder)
    assert ran.split() == [b"True", b"16000"]


@pytest.mark.parametrize(
    ("traffic", "winner"), [("", "Keep `even`"), ("--repeat-rate 95%", "Use `b`")]
)
def test_the_traffic_chooses(simulation, traffic, winner):
    backends = "even=planted[ms=40],b=planted[ms=2,shape_ms=150]"
    _, report = tune(simulation, backends, f"--fidelity none {traffic}")
    assert report["finding"].startswith(winner)


def test_with_no_candidate_inside_the_limit_it_says_so_and_fails(simulation):
    shown, _ = tune(simulation, "planted", "--sweep ms=1,2 --max-memory 1M", status=1)
    assert "No candidate qualifies" in shown
    assert "bench.toml" not in shown


def test_a_winner_with_free_text_is_named_and_its_placeholder_is_refused(bench):
    (bench.folder / "tts.py").write_text(
        "import time, numpy\n"
        "def speak(text, preset):\n"
        "    time.sleep(0.08 if 'slow' in preset else 0.01)\n"
        "    return 0.1 * numpy.sin(numpy.arange(400 * len(text)) / 5), 8000\n"
    )
    sweep = "--sweep 'preset=fine but slow,rough and quick'"
    done = bench(f"tune --backends 'function[call=tts.py:speak]' {sweep} --sentences 2")
    assert "The winner's `preset` is: rough and quick" in done.stderr
    assert "your own value of `preset`" in " ".join(done.stdout.split())
    (bench.folder / "bench.toml").write_text(re.search(r"(?s)\[variants.*?\}", done.stdout)[0])
    assert "`preset` still holds FILL_IN" in bench("run --backends tuned", status=2).stderr


def test_a_first_candidate_that_rules_out_the_others_is_named_as_the_standard(bench, program):
    program("espeak-ng")
    item = f"function[call={ROOT}/tests/espeaking.py:Speaker]"
    bench(f"tune --backends '{item}' --sweep pace=260,170 --corpus short --out run.jsonl")
    assert "sets the standard" in bench.json("report run.jsonl")["finding"]


def test_a_speaker_refuses_what_is_not_one_local_variant():
    with pytest.raises(InputError, match="one backend"):
        api.speaker("synthetic,synthetic", model="tone")
    with serving() as server, pytest.raises(InputError, match="is a server"):
        api.speaker(f"server[url={server.url}]", model="tone")


@pytest.mark.parametrize(
    "backend",
    [
        "cpu[shapes=exact]",
        pytest.param("onnx[export=true]", marks=pytest.mark.slow(reason="exports Kokoro")),
        "openvino",
    ],
)
def test_a_speaker_of_kokoro_speaks(backend):
    program = (
        f"from bench.api import speaker; s, rate = speaker({backend!r})('Good morning to you.')"
    )
    ran = subprocess.check_output(
        [sys.executable, "-c", f"{program}; print(len(s) / rate, s.std())"]
    )
    seconds, level = map(float, ran.split())
    assert 1 < seconds < 3
    assert 0.01 < level < 0.3


def test_a_baseline_over_the_limit_loses_to_a_slower_candidate_inside_it(simulation):
    backends = "stock=planted[ms=1,mb=120],lean=planted[ms=150,mb=50]"
    _, report = tune(simulation, backends, "--max-memory 100M --sentences 1 --fidelity none")
    assert report["finding"].startswith("Use `lean`.")


def test_a_round_that_the_deadline_shortened_still_counts(simulation):
    backends = "stock=planted[ms=600],fair=planted[ms=300],best=planted[ms=30]"
    report = tune(simulation, backends, "--budget 15 --sentences 12 --fidelity none")[1]
    assert report["backends"]["fair"]["novel"]["n"] < 12
    assert report["backends"]["best"]["chosen_after"]
