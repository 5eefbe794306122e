import re

import pytest
from msgspec.structs import replace

from bench import api
from bench._record import events
from bench._record.record import Record, read_record
from bench._report.documents.run import report_json
from bench._report.summary import summarize
from command import ROOT
from in_process import printed
from records import MIOPEN, Costs, write_run


@pytest.fixture
def record(tmp_path):
    return read_record(
        write_run(tmp_path / "run.jsonl", {"a": Costs(200, 100), "b": Costs(400, 50)})
    )


def with_samples(record, **changes):
    changed = (replace(e, **changes) if isinstance(e, events.Sample) else e for e in record.events)
    return Record(record.header, tuple(changed))


def test_figures_are_the_planted_ones(record):
    summary = summarize(record)
    b = summary.backends["b"]
    assert (
        b.times.novel.n,
        b.times.novel.median_ms,
        b.times.repeat.mean_ms,
        b.times.cold.total_ms,
    ) == (36, 400, 50, 1000)
    assert b.times.novel.rtf == pytest.approx(0.2)
    assert b.times.novel.by_length["short"].n == 36
    novel, repeat = summary.comparison("b", "novel"), summary.comparison("b", "repeat")
    assert (novel.ratio, novel.verdict, novel.pairs) == (pytest.approx(2), "slower", 36)
    assert (repeat.ratio, repeat.verdict) == (pytest.approx(0.5), "faster")


def test_padding_earns_nothing(record):
    padded = summarize(with_samples(record, output_length=96_000)).backends["b"]
    assert padded.times.novel.rtf == pytest.approx(0.2)
    assert padded.fidelity.grade == "differs"


@pytest.mark.parametrize("change", [{"flaw": "not finite"}, {"output_length": 30_000}])
def test_a_flaw_in_an_unscored_output_outweighs_good_scores(record, change):
    assert summarize(with_samples(record, **change)).backends["a"].fidelity.grade == "broken"


@pytest.mark.parametrize(("count", "known"), [(49, 0), (50, 1), (100, 2), (500, 3)])
def test_a_tail_is_given_only_with_five_samples_beyond_it(tmp_path, count, known):
    path = write_run(tmp_path / "run.jsonl", MIOPEN, rounds=1, sentences=count)
    novel = summarize(read_record(path)).backends["on"].times.novel
    tails = [novel.p90_ms, novel.p95_ms, novel.p99_ms]
    assert tails[known:] == [None] * (3 - known)
    ordered = [novel.median_ms, *tails[:known], novel.max_ms]
    assert ordered == sorted(set(ordered))


def test_too_little_data_says_what_more_it_would_take(tmp_path):
    noisy = {"a": Costs(100, 100, noise=0.2), "b": Costs(110, 110, noise=0.2)}
    for rounds, advice in ((1, "needs more rounds"), (2, "rounds"), (4, "rounds should decide")):
        path = write_run(tmp_path / f"{rounds}.jsonl", noisy, rounds=rounds)
        novel = summarize(read_record(path)).comparison("b", "novel")
        assert novel.verdict == "undecided"
        assert advice in novel.needs


def test_the_minimum_effect_can_be_changed_afterwards(record):
    assert summarize(record, min_effect=1.5).comparison("b", "novel").verdict == "same"


def test_a_fallback_has_no_figures_and_is_no_baseline(tmp_path):
    costs = {"gpu": Costs(1, 1, status="fallback"), "a": Costs(9, 9), "b": Costs(9, 9)}
    summary = summarize(read_record(write_run(tmp_path / "run.jsonl", costs)))
    gpu = summary.backends["gpu"]
    assert (gpu.status, gpu.times.novel.median_ms, gpu.memory.peak_rss_bytes) == (
        "fallback",
        None,
        None,
    )
    assert gpu.times.novel.reason
    assert {(c.baseline, c.backend) for c in summary.comparisons} == {("a", "b")}


def test_a_row_without_evidence_does_not_count(record):
    kept = tuple(e for e in record.events if not isinstance(e, events.EvidenceEvent))
    summary = summarize(Record(record.header, kept))
    assert summary.backends["a"].status == "failed"
    assert not summary.comparisons


def test_footnotes_name_what_disturbed_the_run(record):
    assert summarize(record).record_notes == []
    busy = events.Conditions(
        round=0, seconds=10, foreign_cores=3, stolen_cores=1, gpu_processes=2, gpu_percent=80
    )
    machine = replace(record.header.machine, cpu_quota=1.5, tuning_advice=("Turbo Boost: off",))
    disturbed = Record(replace(record.header, machine=machine), (busy, *record.events))
    text = " ".join(report_json(summarize(disturbed))["warnings"])
    for expected in (
        "other programs",
        "other virtual machines",
        "GPU had other users",
        "quota",
        "Turbo Boost",
    ):
        assert expected in text


def test_scatter_in_identical_work_is_called_noise(tmp_path):
    path = write_run(tmp_path / "run.jsonl", {"a": Costs(100, 100, noise=0.3)})
    assert "identical work varied" in report_json(summarize(read_record(path)))["warnings"][0]


@pytest.mark.parametrize("key", ["spectral_distance_db", "local_distance_db"])
def test_the_distances_that_decide_a_grade_are_reported(key):
    path = ROOT / "results/kokoro-quick.jsonl"
    scores = [s for s in read_record(path).all(events.Score) if s.against == "reference"]
    worst = max(s.fidelity.measures[key] for s in scores if s.variant == "onnx")
    assert api.load(path)["backends"]["onnx"]["fidelity"][key] == worst > 0
    details = printed("report", path, "--details").partition("How close the output is")[2]
    assert f"{worst:.1f}" in re.search(r"onnx +reference.*", details)[0].split()
