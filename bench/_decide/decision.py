"""Decides for each kind of hardware, then across them all."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from bench._decide import populations
from bench._decide.average import Average
from bench._decide.cautions import unlike_runs
from bench._decide.group_decision import GroupDecision
from bench._decide.heard import priced_by
from bench._decide.margins import as_judged, margins, open_cache
from bench._decide.next_run import contenders, settling_command
from bench._decide.prices import Prices
from bench._decide.results import Decision, Group, Overall
from bench._digest.digest import Digest
from bench._judge.choosing import NOT_ENOUGH, CacheDoubts, Contest, Ratios
from bench._judge.traffic import TIME, Traffic


def decide(
    runs: Iterable[Digest],
    traffic: Traffic,
    *,
    lengths: Mapping[str, Sequence[int]] | None = None,
    offered: Mapping[str, Mapping[str, str]] | None = None,
    problems: Sequence[str] = (),
) -> Decision:
    """By model, `lengths` replaces the runs' own sample of shapes, and `offered` has the usual
    backends, each with the kind of device that it needs."""
    sifted = [(run, _why_left_out(run)) for run in runs]
    runs = [run for run, why in sifted if not why]
    problems = [*problems, *(f"The run {r.run_id} is left out: {why}." for r, why in sifted if why)]
    if traffic.by != TIME:
        runs, left_out = priced_by(traffic.by, runs)
        problems = [*problems, *left_out]
    groups: list[Group] = []
    overall = []
    for population in populations.by_population(runs):
        model, names = population[0].subject, populations.names(population)
        decisions = [
            GroupDecision(group, names, traffic, (lengths or {}).get(model))
            for group in populations.by_hardware(population)
        ]
        known = {name: rows[0] for each in decisions for name, rows in each.rows.items()}
        results = [decision.result(known) for decision in decisions]
        listed = [name for name in populations.baseline_first(population, names) if name in known]
        groups += results
        usual = (offered or {}).get(model, {})
        overall.append(_across(decisions, results, listed, traffic, usual))
    return Decision(traffic, groups, overall, list(problems))


def _why_left_out(run: Digest) -> str | None:
    if not run.rounds and any(variant.cached for variant in run.variants):
        return "its answers came from a cache"
    if run.is_conversation:
        return "it is a conversation, whose verdicts `bench report` gives"
    return None


def _across(
    decisions: Sequence[GroupDecision],
    groups: Sequence[Group],
    listed: Sequence[str],
    traffic: Traffic,
    offered: Mapping[str, str],
) -> Overall:
    excluded = {name: f"on {g.hardware}, {why}" for g in groups for name, why in g.excluded.items()}
    candidates = [name for name in listed if name not in excluded]
    ratios = _by_hardware(decisions, lambda prices: prices.network)
    open_in = {name: each.prices for each in decisions for name in each.prices.open_caches}
    doubts = CacheDoubts(
        open=open_in,
        forgetful={name for each in decisions for name in each.prices.forgetful},
        at_worst_for=lambda name: _by_hardware(decisions, lambda prices: prices.at_worst_for(name)),
    )
    contest = Contest(candidates, traffic.min_effect, had_rivals=bool(excluded))
    winner = contest.settle(ratios, doubts)
    leader, to_run, command = winner.leader or "", contenders(winner, ratios), None
    devices = {d.rows[name][0].device_kind for d in decisions for name in d.rows.keys() & to_run}
    if winner.default is None and len(devices - {"cpu"}) > 1:
        reason = f"{NOT_ENOUGH}: the best backends need different kinds of GPU"
        winner = replace(winner, reason=reason)
    else:
        runs = [run for decision in decisions for run in decision.runs]
        probe_s = max(decision.prices.probe_seconds(to_run) for decision in decisions)
        command = settling_command(winner, ratios, runs, traffic, probe_s)
    lost_on = dict(_losses(decisions, leader, traffic.min_effect))
    run_on = {decision.group.hardware for decision in decisions if leader in decision.rows}
    return Overall(
        model=groups[0].model,
        weights=groups[0].weights,
        weights_sha256=groups[0].weights_sha256,
        language=groups[0].language,
        runs=sum(group.runs for group in groups),
        default=winner.default,
        leader=winner.leader,
        baseline=next(iter(candidates), None),
        reason=winner.reason,
        best=list(winner.best),
        unlinked=list(winner.unlinked),
        open_caches=[open_cache(open_in[name], name, leader) for name in winner.hinges_on],
        command=command,
        margins=as_judged(margins(ratios, leader, candidates, traffic.min_effect), winner),
        loses=[f"on {hardware}, {how}" for hardware, how in lost_on.items()],
        instead={
            group.hardware: group.default
            for decision, group in zip(decisions, groups, strict=True)
            if group.default and group.default != winner.default
            if not winner.default or group.hardware in lost_on or leader not in decision.rows
        },
        leader_not_run_on=sorted({group.hardware for group in groups} - run_on),
        excluded=excluded,
        unmeasured=list(_gaps(decisions, offered)),
        cautions=list(unlike_runs([run for each in decisions for run in each.group.runs])),
    )


def _by_hardware(decisions: Sequence[GroupDecision], of: Callable[[Prices], Ratios]) -> Ratios:
    """Each kind of hardware counts once, however many owners and versions it has."""
    kinds = defaultdict(list)
    for decision in decisions:
        kinds[decision.group.hardware].append((of(decision.prices), list(decision.rows)))
    return Average(
        (Average(versions), dict.fromkeys(name for _, names in versions for name in names))
        for versions in kinds.values()
    )


def _losses(
    decisions: Sequence[GroupDecision], leader: str, min_effect: float
) -> Iterator[tuple[str, str]]:
    for decision in decisions:
        rivals = [name for name in decision.rows if name not in decision.excluded]
        found = margins(decision.prices.network, leader, rivals, min_effect)
        if best := next((rival for rival in found if rival.verdict == "faster"), None):
            how = f"where it is {1 / best.ratio:.2f}× slower than `{best.backend}`"
            yield decision.group.hardware, how


def _gaps(decisions: Sequence[GroupDecision], offered: Mapping[str, str]) -> Iterator[str]:
    groups = [decision.group for decision in decisions]
    kinds = {group.hardware for group in groups}
    yield f"any hardware but {'this kind' if len(kinds) == 1 else 'these kinds'}"
    variants = (variant for group in groups for run in group.runs for variant in run.variants)
    tried = {variant.backend for variant in variants if variant.status != "unavailable"}
    untried = [
        name
        for name, device_kind in offered.items()
        if name not in tried and any(group.can_run(name, device_kind) for group in groups)
    ]
    if untried:
        yield ", ".join(f"`{name}`" for name in untried)
