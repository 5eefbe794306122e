"""A run stops only for an answer that its report will give."""

from msgspec.structs import replace

from bench._analysis.stats.error_rate import at_early_look
from bench._digest.digesting import make_digest
from bench._judge.judgement import Judgement
from bench._record.header import StoppingRule
from bench._record.record import read_record
from bench._report.documents.advice import advice
from bench._report.documents.finding import finding
from bench._report.summary import summarize
from records import Costs, write_run


def quick_run(path, variants, seed=0):
    return read_record(
        write_run(path / f"{seed}.jsonl", variants, rounds=3, sentences=2, seed=seed)
    )


def first_look(record, slower=None):
    run, alpha = make_digest(record), at_early_look(StoppingRule(), 3)
    return Judgement(replace(run, variants=tuple(v.at(alpha) for v in run.variants)), slower=slower)


def test_a_win_on_repeats_is_never_left_out_of_the_answer(tmp_path):
    variants = {"steady": Costs(100, 100, noise=0.15), "caching": Costs(400, 55, noise=0.15)}
    stopped = 0
    for seed in range(60):
        record = quick_run(tmp_path, variants, seed)
        if first_look(record).is_settled("caching"):
            stopped += 1
            summary = summarize(record)
            assert "× faster than `steady` on repeated ones" in finding(summary)
            assert advice(summary).startswith("The better choice depends on your traffic.")
    assert 3 <= stopped < 60


def test_a_proven_slowdown_may_still_lie_on_either_side_of_a_gate(tmp_path):
    record = quick_run(tmp_path, {"old": Costs(100, 100), "new": Costs(130, 130, noise=0.03)})
    settled = [first_look(record, limit).is_settled("new") for limit in (None, 0.05, 0.3, 0.8)]
    assert settled == [True, True, False, False], "six sentences are too few to pass a gate"
