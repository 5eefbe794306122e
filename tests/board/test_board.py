"""The board's rows, `--mine`, and the page in a real browser."""

import json

import numpy as np
import pytest
from msgspec.structs import replace

from bench import Device, Weights
from bench._analysis.fidelity import FidelityFigures
from bench._digest.comment_data import encode_digest
from command import ROOT
from posted import comments, posted_run

HOSTILE = "<img src=x onerror=alert(1)></td>"
STORED = ROOT / "tests/formats/1"


@pytest.fixture
def chance():
    return np.random.default_rng(0)


def post(bench, runs):
    (bench.folder / "comments.json").write_text(json.dumps(comments(runs)))


def rows(bench, runs):
    post(bench, runs)
    board = bench.json("board comments.json")
    return [row for row in board["rows"] if row["backend"] == "fast"], board


def test_a_cell_is_the_median_and_no_repost_or_wild_run_moves_it(bench, chance):
    runs = [posted_run(chance, slowness=s) for s in (0.9, 1, 1.2)]
    (row,), board = rows(bench, [*runs, runs[2], runs[2], posted_run(chance, slowness=9)])
    assert (row["runs"], row["rtf"], row["repeat_rtf"]) == (3, 0.1, pytest.approx(0.05))
    assert [row["backend"] for row in board["rows"] if row["default"]] == ["fast"]
    assert {each["reason"] for each in board["left_out"]} == {
        "its RTF is over 2 times from the median of 4 runs"
    }


@pytest.mark.parametrize("grade", ["broken", "differs", None])
def test_right_audio_is_the_condition_of_entry(bench, chance, grade):
    wrong = posted_run(chance, slowness=0.7, fidelity=FidelityFigures(grade))
    (row,), board = rows(bench, [posted_run(chance), wrong])
    assert (row["runs"], row["rtf"]) == (1, 0.1)
    assert {each["run"] for each in board["left_out"]} == {wrong.run_id}


def test_unlike_work_is_kept_apart(bench, chance):
    def run(**changes):
        return replace(posted_run(chance), **changes)

    others = [run(corpus="short"), run(language="es"), posted_run(chance, threads=2)]
    others += [run(is_conversation=True), posted_run(chance, device=Device(is_external=True))]
    others.append(run(weights=Weights("synthetic", "planted", "1" * 64)))
    _, board = rows(bench, [run(), *others])
    assert [row["runs"] for row in board["rows"]] == [1] * 14


def test_comments_of_both_releases_have_the_rtf_of_their_records(bench):
    def rtfs(*sources):
        board = bench.json(f"board {' '.join(str(STORED / name) for name in sources)}")
        return {(row["model"], row["backend"]): row["rtf"] for row in board["rows"]}

    found = rtfs("tone.comment.md", "piper.comment.md")
    assert {model for model, _ in found} == {"tone", "piper"}
    assert found == pytest.approx(
        rtfs("tone.jsonl") | {("piper", "onnx"): 0.129, ("piper", "openvino"): 0.191}, rel=0.005
    )


def test_mine_does_not_take_other_sentences_for_another_speed(bench, chance):
    post(bench, [posted_run(chance) for _ in range(3)])
    # The same time for each request, on sentences of twice the length.
    (bench.folder / "mine.md").write_text(encode_digest(posted_run(chance, rtf=0.05)))
    found = bench.json("board comments.json --mine mine.md")["mine"][1]
    assert (found["unusual"], found["ratio"]) == (False, None)
    assert "2.1 times as long as theirs" in found["reason"]


def test_mine_says_how_it_stands_and_what_differs(bench, chance):
    post(bench, [posted_run(chance, slowness=s) for s in (0.9, 1, 1, 1.1, 1.2)])

    def mine(run):
        (bench.folder / "mine.md").write_text(encode_digest(run))
        line = "board comments.json --mine mine.md"
        return " ".join(bench(line).stdout.split()), bench.json(line)["mine"][1]

    shown, found = mine(posted_run(chance, slowness=3, threads=1, versions={"torch": "2.6"}))
    assert (found["ratio"], found["peers"]) == (pytest.approx(3), 5)
    assert "`fast` is unusual: it is 3.00× slower" in shown
    assert shown.endswith("threads 1 8 torch 2.6 2.13")
    assert "`fast` is normal" in mine(posted_run(chance, slowness=1.1))[0]
    shown, found = mine(posted_run(chance, "another chip"))
    assert (found["ratio"], found["peers"]) == (None, 0)
    assert "no other run is on like hardware" in shown
    assert not (bench.folder / "board").exists()


def test_a_page_that_is_not_a_board_is_not_overwritten(bench, chance):
    post(bench, [posted_run(chance)])
    (bench.folder / "index.html").write_text("mine")
    assert "not a board" in bench.refuses("board comments.json --out .")
    assert (bench.folder / "index.html").read_text() == "mine"


@pytest.mark.parametrize(("width", "has_scripts"), [(375, True), (1280, True), (375, False)])
def test_the_page_fits_and_works_from_the_keyboard(bench, browser, chance, width, has_scripts):
    post(
        bench,
        [posted_run(chance, kind, s) for kind, s in (("Alpha", 3), (HOSTILE, 1), ("Alpha", 3))],
    )
    bench("board comments.json --out site")
    screen = {"width": width, "height": 800}
    page = browser.new_context(
        offline=True, viewport=screen, java_script_enabled=has_scripts
    ).new_page()
    happened = []
    for event in ("dialog", "console", "pageerror", "request"):
        page.on(event, happened.append)
    page.goto(address := (bench.folder / "site/index.html").as_uri())

    def rtfs():
        return page.locator(".board tr:visible [data-name=RTF]").all_inner_texts()

    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert all(text in page.inner_text("body") for text in (HOSTILE, "SYNTHETIC", "Missing"))
    assert rtfs() == ["0.100", "0.200", "0.300", "0.600"]
    assert page.locator("#filter").is_visible() == has_scripts
    if has_scripts:
        for _ in range(2):
            page.get_by_role("button", name="RTF").press("Enter")
        page.locator("#filter").press_sequentially("alpha")
        assert rtfs() == ["0.600", "0.300"]
    assert "torch 2.13" not in page.inner_text("body")
    page.get_by_role("link", name="0.300", exact=True).first.press("Enter")
    page.locator(".runs:target").wait_for()
    assert page.inner_text("body").count("torch 2.13, bench 0.1.0") == 2
    assert [event.url for event in happened] == [address]
