import re

import pytest

from command import ROOT
from in_process import printed
from records import MIOPEN, Costs, write_run

RECORDS = sorted([*ROOT.glob("results/*.jsonl"), *ROOT.glob("tests/formats/1/*.jsonl")])
STORED_IN_A_RECORD = "They never count as novel."


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.stem)
def test_a_report_has_no_private_word_second_kind_of_ratio_or_empty_column(record):
    shown = " ".join(printed("report", record).split()).replace(STORED_IN_A_RECORD, "")
    assert not re.search(r"\b(novel|revisit|G2P|pyperf)\b|times as (fast|long)|\b0\.\d+× ", shown)
    comment = printed("report", record, "--format", "markdown")
    for table in re.findall(r"(?m)(?:^\|.*\n)+", comment):
        rows = [re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines()[2:]]
        assert all(set(map(str.strip, column)) - {"", "–"} for column in zip(*rows, strict=True))


@pytest.mark.parametrize(
    ("variants", "advice"),
    [
        ({"a": Costs(100, 100), "b": Costs(50, 50)}, "Prefer `b` to `a`"),
        ({"a": Costs(50, 50), "b": Costs(100, 100)}, "Keep `a`."),
        (MIOPEN, "The better choice depends on your traffic."),
        ({"a": Costs(50, 50)}, "To compare it with something"),
    ],
)
def test_the_answer_is_followed_by_what_to_do(tmp_path, variants, advice):
    record = write_run(tmp_path / "run.jsonl", variants)
    paragraphs = printed("report", record, "--format", "markdown").split("\n\n")
    lead = next(index for index, text in enumerate(paragraphs) if text.startswith("**"))
    assert paragraphs[lead + 1].startswith(advice)


@pytest.mark.slow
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
