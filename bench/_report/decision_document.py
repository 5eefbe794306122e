"""The report of `bench decide`."""

from collections.abc import Callable, Iterator

from bench._decide.crossings import LIFETIMES, Crossing
from bench._decide.results import Decision, Group, Margin, Outcome
from bench._report import provenance
from bench._report.document import Block, Notes, Paragraph, Table
from bench._report.text import counted, ratio_with_interval, size


def decision_document(decision: Decision) -> list[Block]:
    traffic = decision.traffic
    limit = f", within {size(traffic.max_memory_bytes)}" if traffic.max_memory_bytes else ""
    assumed = Paragraph(
        f"Assumed traffic: {traffic.repeat_rate * 100:g}% repeats, and "
        f"{counted(traffic.requests, 'request')} in the life of a process, its cold start "
        f"included{limit}. Change that with --repeat-rate and --requests."
    )
    blocks: list[Block] = []
    for overall in decision.overall:
        population = (overall.model, overall.weights)
        groups = [group for group in decision.groups if (group.model, group.weights) == population]
        blocks += provenance.banners(overall.weights)
        for group in groups:
            gaps = overall.unmeasured if len(groups) == 1 else []
            blocks += _outcome(_place(group), group, [*_group_notes(group), *_notes(group, gaps)])
        if len(groups) > 1:
            place = f"{overall.model} across all {len(groups)} groups"
            blocks += _outcome(place, overall, list(_notes(overall, [])))
    return [*blocks, assumed, Notes(decision.problems)]


def _place(group: Group) -> str:
    versions = provenance.versions([group.versions])
    return f"{group.model} on {group.hardware}" + (f" with {versions}" if versions else "")


def _outcome(place: str, outcome: Outcome, notes: list[str]) -> list[Block]:
    answer = f"use `{outcome.default}`; {outcome.reason}" if outcome.default else outcome.reason
    rows = [
        [m.backend, f"{ratio_with_interval(m.ratio, m.low, m.high)} {m.verdict}"]
        for m in outcome.margins
    ]
    caption = f"Mean cost per request against `{outcome.leader}`, with 95% intervals"
    return [
        Paragraph(f"{place} ({counted(outcome.runs, 'run')}): {answer}.", is_lead=True),
        Table(caption, ["backend", "ratio"], rows),
        Notes(notes),
    ]


def _notes(outcome: Outcome, more_gaps: list[str]) -> Iterator[str]:
    yield from (f"`{outcome.leader}` loses {loss}." for loss in outcome.loses)
    yield from (f"`{name}` cannot win: {why}." for name, why in outcome.excluded.items())
    if gaps := [*outcome.unmeasured, *more_gaps]:
        yield f"Nobody has measured: {'; '.join(gaps)}."


def _group_notes(group: Group) -> Iterator[str]:
    for margin in group.margins:
        yield from _thresholds(margin, str(group.leader))
    if group.seen_shape_share is not None:
        share = f"{group.seen_shape_share:.0%}"
        yield f"Over the assumed life, {share} of new sentences have a seen shape."
    yield from group.cautions


def _thresholds(margin: Margin, leader: str) -> Iterator[str]:
    def duel(crossing: Crossing) -> str:
        loser = leader if crossing.cheaper_above == margin.backend else margin.backend
        return f"`{crossing.cheaper_above}` beats `{loser}`"

    if rate := margin.break_even_repeat_rate:
        over_life = margin.break_even_over_life
        life = f" Over the assumed life, {_span(over_life, _percent)}." if over_life else ""
        yield f"Break-even: {duel(rate)} above a repeat rate of {_span(rate, _percent)}.{life}"
    if repay := margin.repay_requests:
        requests = _span(repay, _requests)
        yield f"`{repay.cheaper_above}` repays its slower start after {requests} requests."
    for change in margin.winner_changes:
        if not repay or abs(change.at / repay.at - 1) > 0.1:
            yield f"The winner changes at {_span(change, _requests)} requests: then {duel(change)}."


def _span(crossing: Crossing, show: Callable[[float], str]) -> str:
    if crossing.low is None or crossing.high is None:
        return show(crossing.at)
    return f"{show(crossing.at)} ({show(crossing.low)} to {show(crossing.high)})"


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _requests(count: float) -> str:
    return "never" if count >= LIFETIMES[-1] * 0.999 else f"{float(f'{count:.3g}'):,.0f}"
