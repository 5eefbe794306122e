"""Decides for each kind of hardware, then across them all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bench._decide import populations
from bench._decide.choosing import choose
from bench._decide.group_decision import GroupDecision
from bench._decide.pairing import LogRatios, average
from bench._decide.results import Decision, Group, Margin, Outcome
from bench._decide.traffic import Traffic
from bench._share.digest import Digest


def decide(
    runs: Iterable[Digest],
    traffic: Traffic,
    *,
    lengths: Mapping[str, Sequence[int]] | None = None,
    offered: Mapping[str, Sequence[str]] | None = None,
    problems: Sequence[str] = (),
) -> Decision:
    """By model, `lengths` replaces the runs' own sample of shapes and `offered` lists backends."""
    groups: list[Group] = []
    overall = []
    for (model, _), population in populations.by_population(runs).items():
        names = populations.names(population)
        decisions = [
            GroupDecision(group, names, traffic, (lengths or {}).get(model))
            for group in populations.by_hardware(population)
        ]
        results = [decision.result(names.values()) for decision in decisions]
        tried = {variant.backend for run in population for variant in run.measured}
        untried = [name for name in (offered or {}).get(model, ()) if name not in tried]
        groups += results
        overall.append(_across(decisions, results, traffic, untried))
    return Decision(traffic, groups, overall, list(problems))


def _across(
    decisions: Sequence[GroupDecision],
    groups: Sequence[Group],
    traffic: Traffic,
    untried: list[str],
) -> Outcome:
    """Each kind of hardware counts once, however many of its owners posted."""
    excluded = {name: f"on {g.hardware}, {why}" for g in groups for name, why in g.excluded.items()}
    listed = dict.fromkeys(name for decision in decisions for name in decision.candidates)
    candidates = [name for name in listed if name not in excluded]
    parts: dict[tuple[str, str], list[LogRatios]] = defaultdict(list)
    for decision in decisions:
        for first, against in decision.ratios.items():
            for second, found in against.items():
                if not {first, second} & excluded.keys():
                    parts[first, second].append(found)
    ratios: dict[str, dict[str, LogRatios]] = defaultdict(dict)
    for (first, second), found_in_groups in parts.items():
        ratios[first][second] = average(found_in_groups)

    choice = choose(candidates, ratios, traffic.min_effect, had_rivals=bool(excluded))
    leader = choice.leader or ""
    loses = [
        f"on {group.hardware}, where it costs {found.ratio:.2f} times as much as `{rival}`"
        for decision, group in zip(decisions, groups, strict=True)
        for rival, found in decision.ratios.get(leader, {}).items()
        if found.verdict(traffic.min_effect) == "slower"
    ]
    kinds = {group.hardware for group in groups}
    unmeasured = [f"any hardware but {'this kind' if len(kinds) == 1 else 'these kinds'}"]
    unmeasured += [", ".join(f"`{name}`" for name in untried)] * bool(untried)
    margins = [Margin.of(r, ratios[r][leader], traffic.min_effect) for r in ratios.get(leader, {})]
    return Outcome(
        model=groups[0].model,
        weights=groups[0].weights,
        runs=sum(group.runs for group in groups),
        default=choice.default,
        leader=choice.leader,
        reason=choice.reason,
        margins=sorted(margins, key=lambda margin: margin.ratio),
        loses=loses,
        excluded=excluded,
        unmeasured=unmeasured,
    )
