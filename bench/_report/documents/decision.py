"""The report of `bench decide`."""

from collections.abc import Callable, Iterator

from bench._decide.crossings import LIFETIMES, Crossing
from bench._decide.results import Decision, Group, Margin, Outcome
from bench._decide.traffic import Traffic
from bench._report.blocks import Block, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.text import counted, judged_ratio, size, times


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
            blocks += _outcome(
                _place(group), group, [*_group_notes(group, traffic), *_notes(group, gaps)]
            )
        if len(groups) > 1:
            place = f"{overall.model} across {len(groups)} groups"
            blocks += _outcome(place, overall, list(_notes(overall, [])))
    return [*blocks, assumed, Notes(decision.problems)]


def _place(group: Group) -> str:
    versions = provenance.versions([group.versions])
    return f"{group.model} on {group.hardware}" + (f" with {versions}" if versions else "")


def _outcome(place: str, outcome: Outcome, notes: list[str]) -> list[Block]:
    answer = f"use `{outcome.default}`; {outcome.reason}" if outcome.default else outcome.reason
    rows = [[m.backend, judged_ratio(m), _by_run(m)] for m in outcome.margins]
    columns = ["backend", "ratio", "run by run"][: 2 + any(row[2] for row in rows)]
    caption = f"Mean cost per request against `{outcome.leader}`, with 95% intervals"
    return [
        Paragraph(f"{place} ({counted(outcome.runs, 'run')}): {answer}.", is_lead=True),
        Table(caption, columns, [row[: len(columns)] for row in rows]),
        Notes(notes),
    ]


def _notes(outcome: Outcome, more_gaps: list[str]) -> Iterator[str]:
    yield from (f"`{outcome.leader}` loses {loss}." for loss in outcome.loses)
    yield from (f"`{name}` cannot win: {why}." for name, why in outcome.excluded.items())
    if gaps := [*outcome.unmeasured, *more_gaps]:
        yield f"Nobody has measured: {'; '.join(gaps)}."


def _by_run(margin: Margin) -> str:
    ratios = margin.by_run
    return f"{times(min(ratios))}× to {times(max(ratios))}×" if len(ratios) > 1 else ""


def _group_notes(group: Group, traffic: Traffic) -> Iterator[str]:
    for margin in group.margins:
        yield from _thresholds(margin, group)
    if group.seen_shape_share is not None:
        is_beyond = traffic.requests * (1 - traffic.repeat_rate) > (group.shape_sample or 0)
        basis = "extrapolated, and so probably too high," if is_beyond else "estimated"
        yield (
            f"Over the assumed life, {group.seen_shape_share:.0%} of new sentences have a seen "
            f"shape. That is {basis} from {group.shape_sample:,} sentences; see `bench shapes`."
        )
    yield from group.cautions


def _thresholds(margin: Margin, group: Group) -> Iterator[str]:
    def who_wins(crossing: Crossing) -> str:
        loser = group.leader if crossing.cheaper_above == margin.backend else margin.backend
        return f"`{crossing.cheaper_above}` beats `{loser}`"

    if rate := margin.break_even_repeat_rate:
        over_life = margin.break_even_over_life
        life = f" Over the assumed life, {_span(over_life, _percent)}." if over_life else ""
        yield f"Break-even: {who_wins(rate)} above a repeat rate of {_span(rate, _percent)}.{life}"
    repay, headline = margin.repay_requests, group.winner_changes_at_requests
    repeated = [c for c in margin.winner_changes if repay and abs(c.at / repay.at - 1) <= 0.1]
    if repay and all(change.at != headline for change in repeated):
        after = _span(repay, _requests)
        yield f"Its slower start repaid, {who_wins(repay)} after {after} requests."
    for change in margin.winner_changes:
        when = f"after {_span(change, _requests)} requests"
        if change.at == headline:
            yield f"The winner changes {when}: then {who_wins(change)}."
        elif change not in repeated:
            yield f"As shapes are met, {who_wins(change)} {when}."


def _span(crossing: Crossing, show: Callable[[float], str]) -> str:
    if crossing.low is None or crossing.high is None:
        return show(crossing.at)
    return f"{show(crossing.at)} ({show(crossing.low)} to {show(crossing.high)})"


def _percent(share: float) -> str:
    return f"{share:.1%}"


def _requests(count: float) -> str:
    return "never" if count >= LIFETIMES[-1] * 0.999 else f"{float(f'{count:.3g}'):,.0f}"
