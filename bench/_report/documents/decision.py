"""The report of `bench decide`. Each answer comes first, and then what it rests on."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench._analysis.heard import STALL_ALLOWANCE_MS
from bench._analysis.lists import counted, listed
from bench._analysis.names import plain_name
from bench._decide.next_run import UNKNOWN_OPTIONS
from bench._decide.results import Decision, Group, Margin, Outcome, Overall
from bench._digest.digest import UNSEEN_WEIGHTS
from bench._judge.traffic import Traffic
from bench._plan.choices import format_options
from bench._record.scenarios import AUDIBLE, STALL
from bench._report.blocks import Block, Folded, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.documents.decision_words import answer, thresholds
from bench._report.text import judged_ratio, size, times
from bench.languages import ENGLISH

_GROUPS_IN_FULL, _GROUPS_IN_A_TABLE = 8, 50
_HEARD = {
    AUDIBLE: "time to its first audible sound",
    STALL: f"pauses in playing, plus {STALL_ALLOWANCE_MS} ms so that having none gives a ratio",
}


def decision_document(decision: Decision) -> list[Block]:
    traffic = decision.traffic
    known = (o for o in decision.overall if o.weights_sha256 != UNSEEN_WEIGHTS)
    sets_of_weights = Counter((o.model, o.weights, o.language) for o in known)
    has_languages = any(overall.language != ENGLISH for overall in decision.overall)
    blocks: list[Block] = []
    for overall in sorted(decision.overall, key=lambda o: (o.weights != "real", -o.runs)):
        groups = [group for group in decision.groups if _population(group) == _population(overall)]
        subject, apart = _subject(overall) + f" in `{overall.language}`" * has_languages, []
        if (
            overall.weights_sha256 != UNSEEN_WEIGHTS
            and sets_of_weights[overall.model, overall.weights, overall.language] > 1
        ):
            subject += f" with the weights {overall.weights_sha256[:7]}"
            apart = [f"Runs of {overall.model} with other weights are kept apart from these."]
        subject += f", by `{traffic.by}`" * (traffic.by in _HEARD)
        blocks += provenance.banners(overall.weights)
        if len(groups) == 1:
            blocks += _group(subject, groups[0], traffic, overall.unmeasured, apart)
        else:
            blocks += _across(subject, overall, groups, traffic, apart)
    return [*blocks, Paragraph(_assumed(traffic)), Notes(decision.problems)]


def _subject(overall: Overall) -> str:
    """Name the model, or the backends if each brings its own."""
    if overall.weights_sha256 != UNSEEN_WEIGHTS:
        return overall.model
    rivals = (margin.backend for margin in overall.margins)
    names = list(dict.fromkeys([*overall.best, *rivals, *overall.unlinked, *overall.excluded]))
    return f"Of {listed(names)}" if names else "Of these backends"


def _assumed(traffic: Traffic) -> str:
    limit = f", within {size(traffic.max_memory_bytes)}" if traffic.max_memory_bytes else ""
    if traffic.by in _HEARD:
        return f"The cost here is a new sentence's {_HEARD[traffic.by]}{limit}."
    return (
        f"Assumed traffic: {traffic.repeat_rate * 100:g}% repeats, and "
        f"{counted(traffic.requests, 'request')} in the life of a process, its cold start "
        f"included{limit}. Change that with --repeat-rate and --requests."
    )


def _population(outcome: Outcome) -> tuple[str, ...]:
    return outcome.model, outcome.weights, outcome.weights_sha256, outcome.language


def _group(
    subject: str,
    group: Group,
    traffic: Traffic,
    more_gaps: Sequence[str] = (),
    more_notes: Sequence[str] = (),
) -> list[Block]:
    notes = [
        *thresholds(group, traffic),
        *_fading(group, traffic),
        *more_notes,
        *_notes(group, more_gaps),
    ]
    basis = f"{counted(group.runs, 'run')} on {_place(group)}"
    return [*_answer(subject, group, traffic), _margins(group, basis, traffic), Notes(notes)]


def _across(
    subject: str, overall: Overall, groups: Sequence[Group], traffic: Traffic, notes: Sequence[str]
) -> list[Block]:
    largest = sorted(groups, key=lambda group: -group.runs)
    rows = [[_place(g), str(g.runs), _short_answer(g)] for g in largest[:_GROUPS_IN_A_TABLE]]
    basis = f"{counted(overall.runs, 'run')}, in which each kind of hardware counts once"
    table = _margins(overall, basis, traffic)
    if len(groups) > _GROUPS_IN_FULL:
        only = f"Only the largest of the {len(groups):,} groups are shown. --format json has all."
        notes = [*notes, only]
    return [
        *_answer(subject, overall, traffic),
        table,
        Table("By hardware", ["hardware", "runs", "use"], rows, figures=range(1, 2)),
        Notes([*notes, *_notes(overall, [])]),
        *(
            Folded(
                _place(group), _unless_shown(_group(f"On {_place(group)}", group, traffic), table)
            )
            for group in largest[:_GROUPS_IN_FULL]
        ),
    ]


def _unless_shown(blocks: Sequence[Block], shown: Block) -> list[Block]:
    """Where one group alone compares the best backends, its table is the overall one."""
    rows = [row[:2] for row in shown.rows] if isinstance(shown, Table) else None
    return [b for b in blocks if not (isinstance(b, Table) and [r[:2] for r in b.rows] == rows)]


def _place(group: Group) -> str:
    versions = provenance.versions([group.versions])
    return group.hardware + (f" with {versions}" if versions else "")


def _short_answer(group: Group) -> str:
    return group.default or "not enough evidence"


def _answer(subject: str, outcome: Outcome, traffic: Traffic) -> list[Block]:
    lead = Paragraph(f"{subject}: {' '.join(answer(outcome, traffic))}", is_lead=True)
    if outcome.command is None:
        return [lead]
    advice = "Ask for this run next. Its backends come from the records, so read it first."
    if (unknown := format_options(UNKNOWN_OPTIONS)) in outcome.command:
        advice += f" An older comment's data lacks the options: take `{unknown}` from its command."
    return [lead, Paragraph(advice), *provenance.to_fill_in(outcome.command)]


def _margins(outcome: Outcome, basis: str, traffic: Traffic) -> Block:
    if not outcome.margins:
        return Paragraph(f"From {basis}.")
    is_group = isinstance(outcome, Group)
    rows = [[m.backend, judged_ratio(m), _by_run(m) if is_group else ""] for m in outcome.margins]
    cost = plain_name(traffic.by) if traffic.by in _HEARD else "time"
    caption = (
        f"Mean {cost} for a request against `{outcome.leader}`, with 95% intervals, from {basis}"
    )
    return Table(caption, ["backend", cost, "run by run"], rows)


def _by_run(margin: Margin) -> str:
    ratios = margin.by_run
    if not ratios:
        return "never in the same run"
    return f"{times(min(ratios))}× to {times(max(ratios))}×" if len(ratios) > 1 else ""


def _notes(outcome: Outcome, more_gaps: Sequence[str]) -> Iterator[str]:
    yield from (f"`{outcome.leader}` loses {loss}." for loss in outcome.loses[:_GROUPS_IN_FULL])
    yield from (f"`{name}` cannot win: {why}." for name, why in outcome.excluded.items())
    if outcome.unlinked and isinstance(outcome, Group):
        others = listed(outcome.unlinked, "or", most=8)
        yield f"`{outcome.leader}` has not been compared with {others}."
    yield from outcome.cautions
    if gaps := [*outcome.unmeasured, *more_gaps]:
        yield f"Not yet measured: {'; '.join(gaps)}."


def _fading(group: Group, traffic: Traffic) -> Iterator[str]:
    if group.seen_shape_share is None or not group.shapes_held:
        return
    is_beyond = traffic.new_sentences > (group.shape_sample or 0)
    basis = "extrapolated, and so probably too high," if is_beyond else "estimated"
    held = ", ".join(f"{count:,} for `{name}`" for name, count in group.shapes_held.items())
    yield (
        f"Over the assumed life, {group.seen_shape_share:.0%} of new sentences have a length "
        f"that the process has met. That is {basis} "
        f"from {group.shape_sample:,} sentences; see `bench shapes`. "
        f"A cache is taken to hold only as many shapes as a run has shown: {held}."
    )
