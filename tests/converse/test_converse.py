"""`bench converse` on real processes and sockets. `scripts/planted_conversation.py` times it."""

import itertools
import shutil
from contextlib import ExitStack

import pytest

import talking
from command import ROOT, Bench

SIZE = "--corpus text.txt --corpus-format lines --processes 1 --sentences 2 --feed 200 --seed 2"
THINGS = ("boats", "trains", "letters", "guests")


def conversing(bench, backends, flags=SIZE, status=0):
    shutil.copy(ROOT / "tests/talking.py", bench.folder)
    long = (
        f"The {t} are here. All {t} came before noon. Six {t} may stay. No {t} left."
        for t in THINGS
    )
    short = (f"Count the {thing}." for thing in THINGS)
    (bench.folder / "text.txt").write_text("\n".join([*long, *short]))
    shown = bench(f"converse --backends '{backends}' {flags} --out run.jsonl", status).stdout
    return bench.json("report run.jsonl") | {"shown": " ".join(shown.split())}


def function(name, options=""):
    return f"{name}=function[call=talking.py:{name}{options and ','}{options}]"


def extra_wait_ms(backend):
    talk = backend["conversation"]
    return talk["reply_after_interruption_ms"] - talk["reply_ms"]


@pytest.fixture(scope="module")
def functions(tmp_path_factory):
    items = [
        function("fed", "feed=true,ms=100"),
        function("fed_async", "feed=true,ms=100"),
        function("blocking", "ms=400"),
        function("streaming", "closing_ms=300"),
    ]
    bench = Bench(tmp_path_factory.mktemp("functions"))
    return bench, conversing(bench, ",".join(items), f"{SIZE} --fail-above audible=350ms", status=1)


def test_the_report_says_who_split_the_text(functions):
    talks = {k: backend["conversation"] for k, backend in functions[1]["backends"].items()}
    assert [talk["split_by"] for talk in talks.values()] == ["backend", "backend", "bench", "bench"]
    assert {(talk["n"], talk["rechecked"]) for talk in talks.values()} == {(2, 4)}
    assert talks["blocking"]["audible_ms"] >= talks["blocking"]["text_wait_ms"] + 400
    assert (
        len({str([t["text_ms"] for t in talk["timelines"].values()]) for talk in talks.values()})
        == 1
    )


def test_what_cannot_be_stopped_shows_as_a_wait(functions):
    backends = functions[1]["backends"]
    assert extra_wait_ms(backends["blocking"]) > 300
    assert extra_wait_ms(backends["streaming"]) > 250
    assert extra_wait_ms(backends["fed_async"]) < 80
    assert {backend["fidelity"]["grade"] for backend in backends.values()} == {"matches"}


def test_gates_comments_and_the_page_have_the_conversation(functions):
    bench, report = functions
    assert [text.split(" is ")[0] for text in report["gate"]["tripped"]] == [
        "The wait for sound of `blocking`"
    ]
    (bench.folder / "comment.md").write_text(
        comment := bench("report run.jsonl --format markdown").stdout
    )
    assert "bench converse --feed 200" in comment
    assert bench.json("report comment.md")["heard_comparisons"] == report["heard_comparisons"]
    assert {"fed", "fed-waits", "interrupted"} <= {
        c["scenario"] for c in report["heard_comparisons"]
    }
    assert bench("report run.jsonl --format html").stdout.count("<img") == 4


def test_the_board_shows_the_fed_wait_and_decide_does_not_go_by_the_short_replies(functions):
    bench, report = functions
    shown = {row["backend"]: row["audible_ms"] for row in bench.json("board run.jsonl")["rows"]}
    fed = {k: backend["conversation"]["audible_ms"] for k, backend in report["backends"].items()}
    assert shown == pytest.approx(fed, rel=0.01)
    assert "left out: it is a conversation" in " ".join(bench("decide run.jsonl").stdout.split())


def test_lost_words_and_a_leaked_reply_are_broken(bench):
    items = [function("fed", "feed=true,loses=true"), function("Leaking"), function("streaming")]
    report = conversing(bench, ",".join(items), f"{SIZE} --reference none", status=1)
    lossy, leaking, sound = (backend["fidelity"] for backend in report["backends"].values())
    assert (lossy["grade"], leaking["grade"]) == ("broken", "broken")
    assert lossy["deviations"][0].startswith("words are lost: 0.2 s")
    assert any("abandoned reply leaks" in text for text in leaking["deviations"])
    assert sound["grade"] != "broken"
    assert report["shown"].startswith("`fed` cannot be relied on")


def test_a_splitter_that_always_loses_the_last_sentence_is_broken(bench):
    report = conversing(bench, function("unflushed", "feed=true"), status=1)
    assert report["backends"]["unflushed"]["fidelity"]["deviations"][0].startswith("words are lost")


def test_a_voice_that_varies_from_call_to_call_is_like_itself(bench):
    call = f"call={ROOT}/tests/babbling.py:Speaker"
    report = conversing(bench, f"one=function[{call},seed=1],two=function[{call},seed=2]")
    for backend in report["backends"].values():
        assert (backend["fidelity"]["grade"], backend["conversation"]["rechecked"]) == (
            "matches",
            4,
        )


def test_a_server_that_ignores_a_hang_up_is_told_from_one_that_stops(bench):
    cases = itertools.product((talking.wyoming, talking.websocket), (True, False))
    with ExitStack() as stack:
        urls = [stack.enter_context(serve(talking.Voice(150, stops))) for serve, stops in cases]
        items = [f"s{n}=server[url={url}]" for n, url in enumerate(urls)]
        report = conversing(
            bench,
            ",".join([*items, f"ours=server[url={urls[0]},feed=false]"]),
            f"{SIZE} --sentences 1 --fidelity none",
        )
    waits = [extra_wait_ms(backend) for backend in report["backends"].values()]
    assert [wait > 250 for wait in waits] == [False, True, False, True, False]
    assert [b["conversation"]["split_by"] for b in report["backends"].values()][3:] == [
        "backend",
        "bench",
    ]
    assert "Have `s1` and `s3` stop work" in report["shown"]


def test_a_built_in_model_speaks_behind_the_splitter_from_the_shipped_replies(bench):
    flags = "--model tone --processes 1 --sentences 1 --feed 1000"
    report = conversing(bench, "synthetic[ms=30]", flags)
    (talk,) = (backend["conversation"] for backend in report["backends"].values())
    assert (talk["split_by"], report["weights"]["kind"]) == ("bench", "synthetic")
    assert talk["reply_after_interruption_ms"] > 50


def test_too_little_text_is_refused(bench):
    (bench.folder / "few.txt").write_text("One is here.\nTwo are there.\n")
    said = bench.refuses("converse --backends 'program[command=cat]' --corpus few.txt")
    assert "larger corpus" in said
