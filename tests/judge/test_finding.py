"""What the finding says of simulated backends that misbehave."""

import re
import statistics

import pytest
from msgspec.structs import replace

from bench._analysis.stats.ratio import Ratio, judge
from bench._digest.comment_data import encode_digest, find_digests
from bench._digest.digesting import make_digest
from bench._judge.judgement import Judgement
from bench._record.events import Sample
from bench._record.record import Record
from bench._report.documents.finding import finding
from bench._report.documents.run_notes import all_notes, lay_out
from bench._report.summary import summarize
from bench._report.text import judged_ratio
from simulated import Behaviour, simulate

STALLING = {"even": Behaviour(10), "stally": Behaviour(6, stall_every=20)}
NAMES_A_WINNER = re.compile(r"\d× (faster|slower)|is (usually )?(faster|slower) than `")


def found(variants, **size):
    return finding(summarize(simulate(variants, **size)))


@pytest.mark.parametrize(("count", "runs"), [(2, 300), (20, 60)])
def test_identical_backends_get_a_false_headline_in_at_most_5_runs_of_100(count, runs):
    kinds = (Behaviour(noise=0.2, bias=0.1), Behaviour(character_ms=0.3, stall_rate=0.05))
    false = []
    for seed in range(runs):
        variants = {f"v{n}": kinds[seed % 2] for n in range(count)}
        summary = summarize(simulate(variants, seed, scenarios=("novel", "repeat")))
        false.append(bool(NAMES_A_WINNER.search(finding(summary))))
        assert summary.names_a_winner == false[-1]
    assert statistics.fmean(false) <= 0.05


def test_a_lead_that_many_rivals_would_explain_is_no_verdict():
    pair = {"a": Behaviour(10, bias=0.1), "b": Behaviour(8, bias=0.1)}
    many = pair | {f"v{n}": Behaviour(20) for n in range(18)}
    summary = summarize(simulate(many, seed=1, scenarios=("novel",)))
    novel = summary.comparison("b", "novel")
    assert novel.high < 1 < novel.mean_high
    assert novel.mean_verdict == "undecided"
    assert finding(summary) == "`b` is not shown to be faster or slower than `a` on new sentences."


def test_a_real_lead_survives_many_rivals():
    variants = {f"v{n}": Behaviour() for n in range(19)} | {"best": Behaviour(8)}
    assert re.match(r"`best` is 1\.2\d× faster than `v0` on new sentences\.$", found(variants))


def test_a_backend_that_is_usually_quicker_and_stalls_costs_more_in_all():
    summary = summarize(simulate(STALLING, rounds=4, sentences=20))
    novel = summary.comparison("stally", "novel")
    assert (novel.verdict, novel.mean_verdict) == ("faster", "slower")
    assert novel.mean_low < 6 * (19 + 30) / 20 / 10 < novel.mean_high
    means = [backend.times.novel.mean_ms for backend in summary.backends.values()]
    assert novel.mean_ratio == pytest.approx(means[1] / means[0])
    assert finding(summary) == (
        f"`stally` is {novel.mean_ratio:.2f}× slower than `even` on new sentences in total: it is "
        "usually faster, but it takes far longer on 12 of 240 requests."
    )
    assert re.search(
        r"`stally` took far longer than usual on 4 of 80 .* cost (5[7-9]|6[01])%",
        " ".join(lay_out(all_notes(summary)).shown),
    )


def test_the_baselines_stalls_are_called_the_baselines():
    record = simulate(STALLING, rounds=4, sentences=20)
    assert re.match(
        r"`even` is 1\.\d\d× faster than `stally` on new sentences in total: it is usually slower, "
        r"but `stally` takes far longer on 12 of 240 requests",
        finding(summarize(record, baseline="stally")),
    )


def test_stalls_that_fell_on_repeats_by_luck_count_too():
    record = simulate(STALLING, rounds=4, sentences=20)
    lucky = [e for e in record.all(Sample) if e.scenario == "novel" and e.ms > 100]
    events = (replace(e, ms=6) if e in lucky else e for e in record.events)
    assert re.match(
        r"`stally` is not shown to be faster or slower than `even` on new sentences in total: it "
        r"is usually faster, but it takes far longer on 8 of 240 requests",
        finding(summarize(Record(record.header, tuple(events)))),
    )


def test_frequent_stalls_are_not_set_aside_for_a_win():
    variants = {"even": Behaviour(48.5), "stally": Behaviour(5, stall_rate=0.3)}  # Equal means.
    runs = (summarize(simulate(variants, rounds=3, sentences=2, seed=seed)) for seed in range(60))
    verdicts = [run.comparison("stally", "novel").mean_verdict for run in runs]
    # One run in eight meets no stall on its six new sentences.
    assert verdicts.count("faster") <= 10


def test_stalls_alone_can_lose():
    variants = {"a": Behaviour(bias=0.1), "b": Behaviour(bias=0.1, stall_every=20)}
    assert re.match(
        r"`b` is 2\.\d\d× slower than `a` on new sentences in total: it takes far longer on",
        found(variants, sentences=20),
    )


def test_a_comment_gives_the_total_that_its_record_gave():
    record = simulate(STALLING, rounds=4, sentences=20)
    (posted,) = find_digests(encode_digest(make_digest(record)), "comment")
    totals = [
        {c.scenario: (c.mean_ratio, c.mean_low, c.mean_high) for c in comparisons}
        for comparisons in (
            Judgement(posted).as_json()["comparisons"],
            summarize(record).comparisons,
        )
    ]
    assert totals[0] == {name: pytest.approx(total, rel=1e-4) for name, total in totals[1].items()}


def test_the_finding_says_at_which_length_the_winner_changes():
    text = found({"flat": Behaviour(40), "each": Behaviour(0.1, character_ms=0.34)})
    pattern = (
        r"`each` .* in total: it is faster on those of up to about (\d+) characters, and slower"
    )
    assert int(re.match(pattern, text)[1]) == pytest.approx(117, abs=8)


def test_long_sentences_are_not_stalls_and_a_small_run_says_what_it_could_miss():
    summary = summarize(simulate({"a": Behaviour(0, character_ms=1)}))
    assert summary.backends["a"].times.request_stalls.n == 0
    assert (1 - 1 / 12) ** 36 < 0.05 < (1 - 1 / 13) ** 36
    assert any(
        "missed an outlier that comes once in 13 requests" in note
        for note in lay_out(all_notes(summary)).background
    )


def test_a_start_that_outweighs_a_life_of_requests_is_named():
    text = found({"eager": Behaviour(10), "compiled": Behaviour(5, start_ms=30_100)})
    assert re.search(r"`compiled` needs about [56],\d00 requests to make up for its slower", text)
    assert "start" not in found({"eager": Behaviour(10), "compiled": Behaviour(5, start_ms=900)})


def test_a_backend_slower_than_real_time_is_said_to_be():
    slow, quick = Behaviour(0, character_ms=80), Behaviour(0, character_ms=50)
    assert found({"slow": slow, "quick": quick}).endswith(". `slow` is slower than real time.")


@pytest.mark.parametrize(
    ("ratio", "interval", "shown"),
    [
        (0.5, (0.4, 0.625), "2.00× faster (1.60–2.50)"),
        (2, (1.6, 2.5), "2.00× slower (1.60–2.50)"),
        (1.1, (0.9, 1.3), "1.10× slower? (0.90–1.30)"),
        (1, (0.985, 1.01), "same (within 2%)"),
        (1.25, (0.002, 900), "1.25× slower? (too few rounds)"),
        (0.25, None, "4.00× faster? (one round)"),
    ],
)
def test_a_ratio_is_stated_one_way(ratio, interval, shown):
    low, high = interval or (None, None)
    verdict = judge(ratio, interval, 0.03)
    assert judged_ratio(Ratio(ratio=ratio, low=low, high=high, verdict=verdict)) == shown


def test_memory_is_compared_with_an_interval():
    variants = {"a": Behaviour(mebibytes=(500, 510, 490)), "b": Behaviour(mebibytes=(750, 740))}
    memory = summarize(simulate(variants)).comparison("b", "host memory")
    assert (memory.verdict, memory.pairs) == ("worse", 6)
    assert 1.4 < memory.low < 1.49 < memory.high < 1.6
