import itertools
import re
import shlex
import statistics
from dataclasses import replace

import pytest
from msgspec import structs

from bench import Device
from bench._analysis.shape_cache import CacheSize
from bench._decide.decision import decide
from bench._digest.digesting import make_digest
from bench._digest.shrinking import coarsened
from bench._judge.comparison import Pair
from bench._judge.traffic import Traffic
from bench._plan.choices import parse_choices
from bench._record.record import read_record
from bench._record.settings import Choice
from bench._report.documents.decision import decision_document
from bench._report.formats import markdown
from bench._report.summary import summarize
from command import ROOT
from in_process import printed
from records import MIOPEN, Costs, write_run

EXACT = {label: replace(costs, noise=0) for label, costs in MIOPEN.items()}


@pytest.fixture
def run(tmp_path):
    numbers = itertools.count()

    def make(variants, **others):
        number = next(numbers)
        path = write_run(tmp_path / f"{number}.jsonl", variants, seed=number, **others)
        return make_digest(read_record(path))

    return make


def only_group(*runs, **traffic):
    (group,) = decide(runs, Traffic(**traffic)).groups
    return group


def changed(digest, **fields):
    return structs.replace(
        digest, variants=tuple(structs.replace(v, **fields) for v in digest.variants)
    )


def holding(digest, at_least, at_most=None):
    """As if --shape-cache had measured every backend's cache."""
    return changed(digest, shape_cache=CacheSize(1000, 60, at_most is None, at_least, at_most))


def backends_in(command):
    words = shlex.split(command)
    return words[words.index("--backends") + 1].split(",")


def told(*runs, **traffic):
    return markdown.render(decision_document(decide(runs, Traffic(**traffic))))


def test_the_miopen_case(run):
    group = only_group(run(MIOPEN, twins=False))
    (margin,) = group.margins
    assert (group.default, margin.backend, margin.verdict) == ("off", "on", "slower")
    assert margin.low < 2434 / 269 < margin.high
    crossing = margin.break_even_repeat_rate
    assert crossing.at == pytest.approx(0.945, abs=0.001)
    assert 0.94 < crossing.low < crossing.at < crossing.high < 0.95
    assert crossing.cheaper_above == "on"
    assert [loss.partition(",")[0] for loss in group.loses] == ["on repeats"]
    assert "a length met before" in group.unmeasured[0]


@pytest.mark.parametrize(("rate", "default"), [(0.9, "off"), (0.99, "on")])
def test_the_default_follows_the_repeat_rate(run, rate, default):
    assert only_group(run(MIOPEN, twins=False), repeat_rate=rate).default == default


def test_repeats_are_priced_from_revisit(run):
    last_shape_only = {"off": Costs(268, 218), "on": Costs(2433, 92, revisit=2433)}
    group = only_group(run(last_shape_only), repeat_rate=0.99)
    assert (group.default, group.margins[0].break_even_repeat_rate) == ("off", None)


def test_a_warm_up_is_repaid(run):
    digest = run({"eager": Costs(200, 200, start=1000), "compiled": Costs(100, 100, start=61_000)})
    assert only_group(digest, requests=100).default == "eager"
    group = only_group(digest, requests=10_000)
    assert (group.default, group.margins[0].repay_requests.at) == (
        "compiled",
        pytest.approx(600, rel=0.005),
    )
    assert "at a cold start" in group.loses[0]
    assert (
        "**kokoro: use `compiled`. It is 1.89× faster than `eager` (1.89–1.89). "
        "But `eager` wins if a process serves under 600 requests.**"
    ) in told(digest, requests=10_000)


def test_a_per_shape_cost_fades_over_a_long_life(run):
    digest = holding(run(EXACT), 10_000)  # Its corpus has 100 shapes.
    assert only_group(digest, requests=1000).default == "off"
    group = only_group(digest, requests=10_000)
    assert (group.default, group.seen_shape_share) == ("on", pytest.approx(0.99))
    expected = 100 * ((2433 - 92) - (268 - 218)) / (218 - 92)
    assert group.margins[0].winner_changes[0].at == pytest.approx(expected, rel=0.005)

    many_shapes = {"kokoro": list(range(5000)) * 2}
    assert (
        decide([digest], Traffic(requests=10_000), lengths=many_shapes).groups[0].default == "off"
    )


def test_short_twins_do_not_make_long_sentences_look_cheap(run):
    costs = {"off": Costs(80, 80, long_extra=640), "on": Costs(2100, 100, long_extra=800)}
    group = only_group(holding(run(costs), 100), requests=10**7)
    assert (group.default, group.margins[0].ratio) == ("off", pytest.approx(500 / 400, rel=0.001))


def test_runs_without_seen_shapes_take_the_gain_from_one_with_them(run):
    apart = run({"on": EXACT["on"], "other": Costs(3000, 3000)}, twins=False)
    runs = [holding(run(EXACT), 100), apart, *(run(EXACT, twins=False) for _ in range(3))]
    group = only_group(*runs, requests=10**5)
    assert (group.default, [m.backend for m in group.margins]) == ("on", ["off", "other"])
    assert group.margins[0].by_run == pytest.approx([218.05 / 94.35] * 4, rel=0.001)


def test_but_not_from_one_that_is_unsure_of_it(run):
    unsure = holding(run({label: replace(c, noise=0.2) for label, c in MIOPEN.items()}), 100)
    group = only_group(unsure, run(EXACT, twins=False, rounds=20), requests=10**5)
    assert len(group.margins[0].by_run) == 1
    assert "Only 1 of 2 runs" in " ".join(group.cautions)


LRU = {"flat": Costs(20, 20, start=1), "lru": Costs(60, 10, start=1)}


def test_a_winner_that_depends_on_a_caches_size_is_not_guessed(run):
    digest = run(LRU)
    assert only_group(digest, requests=100).default == "flat"
    group = only_group(digest, requests=10_000)
    assert (group.default, group.best) == (None, ["flat", "lru"])
    assert "depends on how many shapes the cache of `lru` holds" in group.reason
    # It wins once four fifths of the corpus's 100 shapes are hits.
    lengths = {"kokoro": list(range(100)) * 50}
    (cache,) = decide([digest], Traffic(requests=10_000), lengths=lengths).groups[0].open_caches
    assert cache.wins_from == pytest.approx(80, abs=2)
    assert "--shape-cache" in group.command
    assert decide([digest], Traffic(requests=10_000)).overall[0].command == group.command


@pytest.mark.parametrize(
    ("size", "default", "cost"), [((16, 16), "flat", 52), ((100, None), "lru", 10.5)]
)
def test_a_measured_cache_settles_it(run, size, default, cost):
    group = only_group(holding(run(LRU), *size), requests=10_000)
    assert (group.default, group.command) == (default, None)
    assert group.margins[0].ratio == pytest.approx(max(cost / 20, 20 / cost), rel=0.06)


def test_of_two_caches_the_quicker_backends_may_be_the_smaller(run):
    digest = run({"a": Costs(70, 20, start=1), "b": Costs(60, 10, start=1)})
    assert [cache.backend for cache in only_group(digest, requests=10_000).open_caches] == ["a"]


def test_a_cache_that_forgets_does_not_win_on_repeats_of_unknown_age(run):
    group = only_group(holding(run(LRU), 16, 16), requests=10_000, repeat_rate=0.9)
    assert (group.default, group.leader) == (None, "lru")
    assert "--replay" in group.reason


def test_runs_are_chained_through_the_backends_that_they_share(run):
    def pair(name, ms):
        return run(
            {"a": Costs(80, 80, noise=0.02, start=1), name: Costs(ms, ms, noise=0.02, start=1)}
        )

    group = only_group(pair("b", 40), pair("c", 20))
    assert group.default == "c"
    assert [margin.ratio for margin in group.margins] == pytest.approx([2, 4], rel=0.03)


def test_a_chain_is_no_surer_than_a_single_round_in_it(run):
    large = run({"a": Costs(80, 80), "b": Costs(40, 40)}, rounds=20)
    group = only_group(large, run({"a": Costs(80, 80), "c": Costs(30, 30)}, rounds=1))
    assert (group.default, group.best) == (None, ["c", "b"])
    assert all(margin.high / margin.low > 2 for margin in group.margins)
    assert backends_in(group.command) == ["c=rocm", "b=rocm"]
    far_behind = run({"a": Costs(80, 80), "c": Costs(300, 300)}, rounds=1)
    assert only_group(large, far_behind).default == "b"


@pytest.mark.parametrize("seed", range(6))
def test_one_record_has_the_ratio_of_total_time_that_its_report_gives(tmp_path, seed):
    costs = {name: Costs(100 + 4 * n, 9, noise=0.1, start=1e-4) for n, name in enumerate("abc")}
    record = read_record(
        write_run(tmp_path / "run.jsonl", costs, rounds=2 + seed, seed=seed, twins=False)
    )
    for name in "bc":
        reported = summarize(record).comparison(name, "novel")
        digest = make_digest(record)
        pair = tuple(v for v in digest.variants if v.label in ("a", name))
        (margin,) = only_group(structs.replace(digest, variants=pair)).margins
        found = (margin.ratio, margin.low, margin.high)
        if margin.backend == "a":
            found = (1 / margin.ratio, 1 / margin.high, 1 / margin.low)
        totals = (reported.mean_ratio, reported.mean_low, reported.mean_high)
        assert found == pytest.approx(totals, rel=1e-4)


def test_each_kind_of_hardware_counts_once(run):
    def measured(ms, **others):
        return run({"a": Costs(100, 100, noise=0.02), "b": Costs(ms, ms, noise=0.02)}, **others)

    runs = [measured(70, gpu="X", torch=version) for version in ("2.7", "2.8", "2.9")]
    runs += [measured(200, gpu="Y") for _ in range(4)]
    (overall,) = decide(runs, Traffic()).overall
    assert (overall.default, overall.margins[0].ratio) == ("a", pytest.approx(1.4**0.5, rel=0.01))
    assert "On X (gfx1100), use `b`.**" in told(*runs)


def test_hardware_that_never_ran_the_default_is_not_said_to_prefer_another(run):
    others = {"a": Costs(100, 100), "b": Costs(200, 200)}
    shown = told(run(others | {"c": Costs(50, 50)}, gpu="X"), run(others, gpu="Y"))
    assert "kokoro: use `c`." in shown
    assert "It has not been measured on Y (gfx1100), where `a` is the best so far." in shown


def test_backends_for_different_gpus_are_neither_chained_nor_asked_for(run):
    def on_gpu(kind):
        digest = run({"cpu": Costs(900, 900), kind: Costs(90, 90)})
        devices = zip(digest.variants, (Device(), Device(kind, f"A {kind} card")), strict=True)
        return structs.replace(
            digest, variants=tuple(structs.replace(v, device=d) for v, d in devices)
        )

    runs = [on_gpu("cuda"), on_gpu("rocm")]
    decision = decide(runs, Traffic())
    assert (decision.overall[0].default, decision.overall[0].command) == (None, None)
    assert not any("`" in gap for group in decision.groups for gap in group.unmeasured)
    assert "On A cuda card, use `cuda`. On A rocm card, use `rocm`." in told(*runs)


def test_other_weights_are_kept_apart_and_other_text_or_code_is_named(run):
    other_text = structs.replace(run(MIOPEN), corpus="long", tool_version="0.0.1")
    groups = decide([run(MIOPEN), other_text, run(MIOPEN, weights="f" * 64)], Traffic()).groups
    assert [group.runs for group in groups] == [2, 1]
    (caution,) = groups[0].cautions
    assert all(word in caution for word in ("default", "long", "0.0.1", "0.1.0"))
    assert not groups[1].cautions


def test_a_commit_is_one_variant_on_every_machine_and_no_other_commit_is(run):
    def of_commits(new, ms, **others):
        costs = {label: Costs(m, m, settings={"x": 1}) for label, m in (("old", 100), ("new", ms))}
        digest = run(costs, **others)
        sides = zip(digest.variants, ("a" * 40, new * 40), strict=True)
        variants = (
            structs.replace(v, commit=c, label=f"{v.label}@{c[:7]}", choice=Choice("function"))
            for v, c in sides
        )
        return structs.replace(digest, variants=tuple(variants))

    runs = [of_commits("b", 80), of_commits("b", 80, gpu="Other"), of_commits("c", 120)]
    (overall,) = decide(runs, Traffic()).overall
    assert overall.default == "new@bbbbbbb"
    assert [margin.backend for margin in overall.margins] == ["old@aaaaaaa", "new@ccccccc"]
    command = only_group(of_commits("b", 80, rounds=1)).command
    assert f"--backends function --revisions {'a' * 12},{'b' * 12} " in command


def test_a_voice_earns_nothing_by_speaking_more_quickly(run):
    digest = run({"usual": Costs(100, 100, noise=0), "hasty": Costs(70, 70, noise=0)})
    assert only_group(digest).default == "hasty"
    usual, hasty = digest.variants
    hurried = structs.replace(digest, variants=(usual, structs.replace(hasty, duration=0.7)))
    group = only_group(hurried)
    assert (group.default, group.margins[0].verdict) == ("usual", "same")
    assert any("differ in pace" in caution for caution in group.cautions)


def test_merged_rounds_that_chose_a_winner_stay_out_of_its_ratio(run):
    digest = coarsened(changed(run(MIOPEN, rounds=6), chosen_after=3), 2)
    assert Pair.within_run(*digest.variants, min_effect=0.03).places == [(2, 2)]


def test_no_engines_class_is_shown_as_a_name(run):
    def with_engine(engine):
        digest = run({"fast": Costs(9, 9), "slow": Costs(90, 90)})
        fast, slow = digest.variants
        fast = structs.replace(
            fast, backend=engine.lower(), identity={"engine": f"plugin:{engine}"}
        )
        return structs.replace(digest, variants=(fast, slow))

    shown = told(with_engine("Eager"), with_engine("Staged"))
    assert "fast (backend=eager)" in shown
    assert "plugin:" not in shown


def test_a_strangers_options_stay_one_word_of_the_command(run):
    choice = Choice("rocm", "", {"mode": "'; touch x; $(id) \"`"})
    command = only_group(changed(run(MIOPEN, rounds=1), choice=choice)).command
    assert parse_choices(",".join(backends_in(command))) == (choice,)


def test_the_projects_own_results_tell_a_newcomer_what_to_use_for_kokoro():
    shown = printed("decide", ROOT / "results", "--format", "markdown")
    assert re.search(
        r"kokoro[^:]*: use `cpu\[shapes=exact\]`. It is [\d.]+× faster than `cpu`", shown
    )
    assert not re.search(r"bench_\w+|cuda|rocm|`mps`", shown)
    assert re.search(r"Of `espeak`, `ljspeech`[^:]*: use `espeak`", shown)
    assert "--revisions" not in shown  # Two commits of one server say nothing of another server.


def test_backends_that_never_met_get_no_default_and_a_remedy(run):
    runs = [run({name: Costs(9, 9), f"slow {name}": Costs(90, 90)}) for name in "ab"]
    group = only_group(*runs)
    assert group.default is None
    assert "no run compares `a` with `b`" in group.reason
    assert sorted(backends_in(group.command)) == ["a=rocm", "b=rocm"]


def test_a_backend_that_fell_back_anywhere_is_no_default_for_all(run):
    good = {"a": Costs(90, 90), "b": Costs(9, 9)}
    runs = [run(good), run(good | {"b": Costs(9, 9, status="fallback")}, gpu="Other")]
    (overall,) = decide(runs, Traffic()).overall
    assert (overall.default, list(overall.excluded)) == ("a", ["b"])


def test_runs_that_agree_in_direction_decide_and_show_their_range(run):
    group = only_group(
        *(run({"a": Costs(100, 100, start=1), "b": Costs(ms, ms, start=1)}) for ms in (600, 900))
    )
    assert (group.default, sorted(map(round, group.margins[0].by_run))) == ("a", [6, 9])


def test_two_labels_for_one_setting_are_not_a_comparison(run):
    group = only_group(
        run({name: Costs(ms, ms, settings={"x": 1}) for name, ms in (("a", 9), ("b", 1))})
    )
    assert group.default is None
    assert "`b` has the effective settings of `a`" in group.cautions[0]


def test_the_cost_interval_covers_the_truth(run):
    noisy = {"a": Costs(100, 50, noise=0.15, start=1), "b": Costs(150, 75, noise=0.15, start=1)}
    margins = [
        only_group(run(noisy, rounds=4, sentences=2), repeat_rate=0.5).margins[0]
        for _ in range(200)
    ]
    assert 0.9 <= statistics.fmean(m.low <= 1.5 <= m.high for m in margins) <= 0.99


@pytest.mark.parametrize(
    ("fault", "traffic"),
    [
        ({"grade": "broken"}, {"allow_differs": True}),
        ({"grade": "differs"}, {}),
        ({"status": "fallback"}, {}),
        ({"status": "timeout"}, {}),
        ({"reserved": 8 << 30}, {"max_memory_bytes": 4 << 30}),
        ({"rss": 8 << 30}, {"max_memory_bytes": 4 << 30}),
    ],
)
def test_the_fastest_does_not_win_unless_it_qualifies(run, fault, traffic):
    group = only_group(run({"fast": Costs(1, 1, **fault), "slow": Costs(90, 90)}), **traffic)
    assert (group.default, list(group.excluded)) == ("slow", ["fast"])


def test_differs_wins_on_request(run):
    digest = run({"slow": Costs(90, 90), "fast": Costs(1, 1, grade="differs")})
    assert only_group(digest, allow_differs=True).default == "fast"


def test_broken_in_one_run_is_barred_in_all(run):
    good = {"slow": Costs(90, 90), "fast": Costs(1, 1)}
    assert (
        only_group(run(good), run(good | {"fast": Costs(1, 1, grade="broken")})).default == "slow"
    )


def test_not_enough_evidence(run):
    noisy = {"a": Costs(100, 100, noise=0.3), "b": Costs(101, 101, noise=0.3)}
    disagreeing = [run({"a": Costs(100, 100), "b": Costs(ms, ms)}) for ms in (70, 150)]
    apart = [run({name: Costs(ms, ms)}) for name, ms in (("a", 1), ("b", 900))]
    for runs in ([run(MIOPEN, rounds=1)], [run(noisy, rounds=2)], disagreeing, apart, apart[:1]):
        group = only_group(*runs)
        assert group.default is None
        assert group.reason.startswith("not enough evidence")


def test_in_a_tie_the_baseline_stays(run):
    assert only_group(run({"z": Costs(101, 101), "a": Costs(100, 100)})).default == "z"


def test_ratios_are_formed_within_a_run(run):
    fast_machine = run({"a": Costs(10, 10, start=1), "b": Costs(20, 20, start=1)})
    slow_machine = run({"b": Costs(2000, 2000), "c": Costs(3000, 3000)})
    group = only_group(fast_machine, slow_machine)
    assert group.default == "a"
    assert [(m.backend, round(m.ratio, 2)) for m in group.margins] == [("b", 2.0), ("c", 3.0)]
    assert [len(m.by_run) for m in group.margins] == [1, 0]


def test_backends_are_grouped_by_effective_settings_and_not_by_label(run):
    off, on, fast = (
        Costs(ms, ms, settings={"mode": mode}) for mode, ms in ((0, 10), (5, 90), (2, 50))
    )
    group = only_group(run({"rocm": off, "miopen": on}), run({"plain": off, "miopen": fast}))
    assert group.default in ("rocm", "plain")
    assert [margin.backend for margin in group.margins] == ["miopen (mode=2)", "miopen (mode=5)"]


def test_hardware_versions_and_kinds_of_weights_stay_apart(run):
    reverse = {"off": Costs(300, 300), "on": Costs(200, 200)}
    runs = [
        run(MIOPEN, kind="real"),
        run(MIOPEN, kind="real"),
        run(MIOPEN, kind="real", torch="2.13"),
    ]
    runs += [run(reverse, kind="real", gpu="Instinct"), run(reverse, kind="random"), run(reverse)]
    decision = decide(
        runs,
        Traffic(requests=100),
        offered={"kokoro": {"rocm": "rocm", "onnx": "cpu", "cuda": "cuda"}},
    )
    assert sorted((g.weights, g.runs, g.default) for g in decision.groups) == [
        ("random", 1, "on"),
        ("real", 1, "off"),
        ("real", 1, "on"),
        ("real", 2, "off"),
        ("synthetic", 1, "on"),
    ]
    overall = next(outcome for outcome in decision.overall if outcome.weights == "real")
    assert (overall.default, overall.runs) == ("off", 4)
    assert [loss.partition(" (")[0] for loss in overall.loses] == ["on Instinct"]
    assert overall.instead == {"Instinct (gfx1100)": "on"}
    assert overall.unmeasured[1:] == ["`onnx`"]


def test_from_a_real_run_by_way_of_its_comment(bench):
    backends = "off=synthetic[ms=10.9,shape_ms=2.5],on=synthetic[ms=4.6,shape_ms=117]"
    bench.tone(backends, "--processes 3 --sentences 2 --scenarios revisit,seen-shape")
    comment = bench("report run.jsonl --format markdown").stdout
    assert bench.json("decide", stdin=comment) == bench.json("decide run.jsonl")
    shown = bench("decide run.jsonl").stdout
    assert shown.startswith("SYNTHETIC")
    assert "1,000 requests in the life of a process" in shown


def test_shapes_of_a_corpus_feed_a_decision(bench):
    for name, numbers in (("traffic", range(900)), ("warm", range(800, 1800))):
        (bench.folder / f"{name}.txt").write_text("".join(f"Line {n}.\n" for n in numbers))
    command = "shapes --model tone --corpus traffic.txt --warm-up warm.txt"
    shapes = bench.json(command)
    # The tone model has 2000 equally likely shapes.
    assert shapes["sentences"] == 800
    assert shapes["warm_up"]["coverage"] == pytest.approx(1 - 0.9995**1000, abs=0.05)
    at_300 = next(point for point in shapes["curve"] if point["requests"] == 300)
    assert at_300["next_seen"] == pytest.approx(1 - 0.9995**300, abs=0.03)
    assert at_300["next_seen_after_warm_up"] == pytest.approx(1 - 0.9995**1300, abs=0.05)
    assert "extrapolated" in bench(command).stdout

    write_run(bench.folder / "run.jsonl", MIOPEN)
    text = bench(f"{command} --format json").stdout
    (bench.folder / "tone.json").write_text(text)
    assert "another model" in bench.refuses("decide run.jsonl --shapes tone.json")
    (bench.folder / "kokoro.json").write_text(text.replace('"model": "tone"', '"model": "kokoro"'))
    (group,) = bench.json("decide run.jsonl --shapes kokoro.json")["groups"]
    assert group["seen_shape_share"] == pytest.approx(0.21, abs=0.04)
