"""A run's notes: those that bear on its conclusion, gravest first, and the background."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bench._analysis.lists import counted, joined, listed
from bench._analysis.names import plain_name
from bench._record.scenarios import NOVEL, REPEAT
from bench._report.documents import run_details
from bench._report.documents.workloads import presentation_of
from bench._report.summary import Backend, Summary
from bench._report.text import assignments

_STEPS = {
    "first": "the first request",
    "primer": "an untimed request",
    "evidence": "outside any request",
    "exercise": "waking the GPU",
}
_NOTABLE_STALLS = 0.05
"""As a share of a backend's time."""
_GRAVITY = {"broken": 0, "differs": 1, None: 2, "close": 3}
_GRADES = {
    "close": "is close to the reference",
    "differs": "differs from the reference, so it cannot win",
    "broken": "is broken, so it cannot win",
}


def notes(summary: Summary) -> list[str]:
    backends, presentation = summary.backends, presentation_of(summary.settings)
    unmeasured = (_why_not(label, b, summary) for label, b in backends.items() if b.status != "ok")
    graded = [label for label, b in backends.items() if b.status == "ok"]
    graded.sort(key=lambda label: _GRAVITY.get(backends[label].fidelity.grade, 0))
    elsewhere = {*summary.background, *(summary.weights.caveats if summary.weights else ())}
    return [
        *unmeasured,
        *_on_audio(graded, summary),
        *(note for note in summary.warnings if note not in elsewhere),
        *(_stalls(summary) if presentation.compares_variants else presentation.notes(summary)),
        *_work_during_requests(summary),
        *(_undecided(summary) if presentation.compares_variants else ()),
    ]


def background(summary: Summary) -> list[str]:
    compares_variants = presentation_of(summary.settings).compares_variants
    return [
        *((*_scored(summary), *_missable_stalls(summary)) if compares_variants else ()),
        *(summary.weights.notes if summary.weights else ()),
        *summary.background,
    ]


def _why_not(label: str, backend: Backend, summary: Summary) -> str:
    if failure := backend.failure:
        on = f" on {run_details.sentence(summary, failure.sentence)}" if failure.sentence else ""
        doing = _STEPS.get(failure.phase) or plain_name(failure.phase)
        where = f"round {failure.round + 1}, {doing}{on}"
        return f"`{label}`: {backend.status} ({where}). {backend.reason}"
    return f"`{label}`: {backend.status}. {backend.reason}"


def _on_audio(labels: Sequence[str], summary: Summary) -> Iterator[str]:
    alike = defaultdict(list)
    for label in labels:
        fidelity = summary.backends[label].fidelity
        if fidelity.grade is None and summary.backends[label].load:
            said = "is only compared with its own without load, so a fault in both would pass."
            alike[said].append(label)
        elif fidelity.grade is None:
            alike[f"is not graded: {fidelity.reason}."].append(label)
        elif fidelity.grade != "matches":
            worst = run_details.sentence(summary, fidelity.worst_sentence)
            found = f"{', '.join(fidelity.deviations)}{fidelity.where}, at worst on {worst}"
            alike[f"{_GRADES[fidelity.grade]}: {found}"].append(label)
    for text, names in alike.items():
        yield f"The {summary.graded} of {listed(names, most=len(names))} {text}"


def _stalls(summary: Summary) -> Iterator[str]:
    for label, backend in summary.backends.items():
        stalls = backend.request_stalls
        if backend.status == "ok" and stalls and stalls.share_of_time > _NOTABLE_STALLS:
            yield (
                f"`{label}` stalled on {stalls.n} of {counted(backend.novel.n, 'new sentence')}, "
                f"which cost {stalls.share_of_time:.0%} of its time. Its median hides that."
            )


def _work_during_requests(summary: Summary) -> Iterator[str]:
    for label, backend in summary.backends.items():
        for scenario, name in ((NOVEL, "new sentence"), (REPEAT, REPEAT)):
            if (counts := backend.counts.get(scenario)) and counts.totals:
                yield (
                    f"The time of `{label}` includes work that its warm-up did not cover, in "
                    f"{counted(counts.n, name)}: {assignments(counts.whole_totals())}."
                )


def _undecided(summary: Summary) -> Iterator[str]:
    """The advice has already spoken of each baseline's best rival."""
    advised = {headline.backend for headline in summary.headlines}
    for c in summary.comparisons:
        if c.scenario == NOVEL and c.needs and not c.caveat and c.backend not in advised:
            yield f"`{c.backend}` is undecided on new sentences: {c.needs}."


def _scored(summary: Summary) -> Iterator[str]:
    measured = (b.fidelity for b in summary.backends.values() if b.status == "ok")
    if graded := [fidelity for fidelity in measured if fidelity.scored and fidelity.grade]:
        counts = sorted({fidelity.scored for fidelity in graded})
        fewest = f"{counts[0]} to " if len(counts) > 1 else ""
        paths = dict.fromkeys(plain_name(name) for each in graded for name in each.scenarios)
        outputs = counted(counts[-1], "scored output")
        yield f"Each grade rests on {fewest}{outputs} ({joined(list(paths))})."


def _missable_stalls(summary: Summary) -> Iterator[str]:
    measured = (b for b in summary.backends.values() if b.status == "ok")
    found = [(b.novel.n, b.request_stalls) for b in measured if b.request_stalls]
    if smooth := [(count, stalls.could_miss_one_in) for count, stalls in found if not stalls.n]:
        count, rarity = min(smooth)
        what = "a stall" if len(smooth) == len(found) else "another backend's stall"
        yield (
            f"With {counted(count, 'new sentence')}, this run could have missed {what} that "
            f"comes once in {rarity:,} requests or less often."
        )
