import dataclasses
import re

import pytest

from bench._record.record import read_record
from bench._report.documents.advice import advice
from bench._report.documents.finding import finding
from bench._report.summary import summarize
from command import ROOT
from in_process import printed
from records import MIOPEN, Costs, write_run

RECORDS = sorted([*ROOT.glob("results/*.jsonl"), *ROOT.glob("tests/formats/1/*.jsonl")])
STORED_IN_A_RECORD = "They never count as novel."


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.stem)
def test_a_report_has_no_private_word_second_kind_of_ratio_or_empty_column(record):
    shown = " ".join(printed("report", record).split()).replace(STORED_IN_A_RECORD, "")
    shown = re.sub(r"--scenarios \S+", "", shown)
    assert not re.search(
        r"\b(novel|revisit|G2P|system settings)\b|times as (fast|long)|\b0\.\d+× ", shown
    )
    comment = printed("report", record, "--format", "markdown")
    for table in re.findall(r"(?m)(?:^\|.*\n)+", comment):
        rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines()[2:]]
        assert all(set(map(str.strip, column)) - {"", "–"} for column in zip(*rows, strict=True))


@pytest.mark.parametrize(
    ("variants", "said"),
    [
        ({"a": Costs(100, 100), "b": Costs(50, 50)}, "Prefer `b` to `a`"),
        ({"a": Costs(50, 50), "b": Costs(100, 100)}, "Keep `a`."),
        (MIOPEN, "The better choice depends on your traffic."),
        (
            {"a": Costs(100, 100, noise=0.01), "b": Costs(200, 50, revisit=200, noise=0.01)},
            "Keep `a`. The result on repeats holds only when a sentence is repeated at once.",
        ),
        ({"a": Costs(50, 50)}, "To compare it with something"),
        ({"a": Costs(50, 50), "b": Costs(50, 50, status="failed")}, "The notes say why."),
    ],
)
def test_the_answer_is_followed_by_what_to_do(tmp_path, variants, said):
    record = write_run(tmp_path / "run.jsonl", variants)
    paragraphs = printed("report", record, "--format", "markdown").split("\n\n")
    lead = next(index for index, text in enumerate(paragraphs) if text.startswith("**"))
    assert paragraphs[lead + 1].startswith(said)


@pytest.mark.parametrize(("limit", "is_within"), [(0.5, True), (0.01, False)])
def test_a_change_that_is_shown_to_be_within_its_gate_is_called_acceptable(
    tmp_path, limit, is_within
):
    variants = dict.fromkeys("ab", Costs(100, 100, noise=0.15))
    record = read_record(write_run(tmp_path / "run.jsonl", variants))
    gated = summarize(record, limits=(limit, None))
    assert ("no slower than --fail-slower allows" in advice(gated)) == is_within


def test_without_immediate_repeats_the_answer_tells_of_later_ones(tmp_path):
    record = read_record(write_run(tmp_path / "run.jsonl", MIOPEN))
    events = [event for event in record.events if getattr(event, "scenario", "") != "repeat"]
    summary = summarize(dataclasses.replace(record, events=events))
    assert not any(backend.times.repeat.n for backend in summary.backends.values())
    assert "on repeated ones" in finding(summary)
    assert advice(summary).startswith("The better choice depends on your traffic.")


@pytest.mark.parametrize("columns", ["40", "80"])
def test_a_label_and_an_interval_are_not_split_to_fit_a_terminal(columns):
    shown = printed("report", ROOT / "tests/tune/kokoro-search.jsonl", columns=columns)
    table = shown.partition("──\n")[2].partition("\n\n")[0]
    assert "onnx[precision=int8]" in table
    assert re.search(r"\(\d\.\d+–\d\.\d+\)", table)
    assert max(map(len, table.splitlines())) <= 80


@pytest.mark.parametrize("columns", ["40", "80"])
def test_a_narrow_terminal_loses_no_label_and_no_digit(columns):
    def words(width):
        shown = printed("report", ROOT / "results/piper.jsonl", "--details", columns=width)
        table = shown.partition("How close the output is")[2]
        return table.partition("──\n")[2].partition("\n\n")[0].split()

    assert "openvino" in words(columns)
    assert words(columns) == words("200")


def test_a_long_label_is_short_in_the_table_and_whole_in_the_json(bench):
    (bench.folder / "tts.py").write_text("def speak(text, n=1): return [0.1, -0.1] * 4000, 8000")
    item = "function[call=tts.py:speak,n={}]"
    flags = "--processes 1 --sentences 1 --scenarios novel --fidelity none"
    report = bench.run(f"--backends {item.format(1)},{item.format(2)} {flags}")
    assert list(report["backends"]) == [item.format(1), item.format(2)]
    shown = bench("report run.jsonl").stdout
    assert re.search(r"(?m)^function\[n=2\] ", shown)
    assert f"`function[n=2]` stands for `{item.format(2)}`." in shown


def test_a_run_that_measured_nothing_is_not_offered_for_posting(bench):
    done = bench("run --model tone --backends synthetic[fail=crash] --processes 1", status=1)
    assert "gh pr comment" not in done.stderr
    assert "Record: " in done.stderr
