"""A run stops only for an answer that its report will give."""

from bench._analysis.grouping import group
from bench._analysis.stats import looks
from bench._analysis.stopping import is_decided, is_near_gate
from bench._record.header import StoppingRule
from bench._record.record import read_record
from bench._report.documents.advice import advice
from bench._report.documents.finding import finding
from bench._report.summary import summarize
from records import Costs, write_run

FIRST_LOOK = looks.tests_at_early_look(StoppingRule(), 3)


def quick_run(path, variants, seed=0):
    return read_record(
        write_run(path / f"{seed}.jsonl", variants, rounds=3, sentences=2, seed=seed)
    )


def test_a_win_on_repeats_is_never_left_out_of_the_answer(tmp_path):
    variants = {"steady": Costs(100, 100, noise=0.15), "caching": Costs(400, 55, noise=0.15)}
    stopped = hedged = 0
    for seed in range(60):
        record = quick_run(tmp_path, variants, seed)
        summary = summarize(record)
        if is_decided(*group(record), 1, FIRST_LOOK, 0.03):
            stopped += 1
            assert "× faster than `steady` on repeated ones" in finding(summary)
        verdicts = summary.headlines[0].verdict, summary.comparison("caching", "repeat").verdict
        if verdicts == ("slower", "faster"):
            hedged += "but may be faster on repeated ones" in finding(summary)
            assert advice(summary).startswith("The better choice depends on your traffic.")
    assert min(stopped, hedged) >= 3


def test_a_proven_slowdown_may_still_lie_on_either_side_of_a_gate(tmp_path):
    pair = group(quick_run(tmp_path, {"old": Costs(100, 100), "new": Costs(130, 130, noise=0.03)}))
    assert is_decided(*pair, 1, FIRST_LOOK, 0.03)
    near = [is_near_gate(*pair, FIRST_LOOK, limit) for limit in (0.05, 0.3, 0.8)]
    assert near == [False, True, False]
