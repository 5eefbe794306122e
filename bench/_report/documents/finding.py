"""The one sentence that says what a run found."""

from bench._analysis.comparison import Comparison
from bench._analysis.summary import Summary
from bench._record.scenarios import NOVEL, REPEAT
from bench._report.documents.workloads import presentation_of
from bench._report.text import duration, times


def finding(summary: Summary) -> str:
    if own := presentation_of(summary.settings).finding(summary):
        return own
    if summary.baseline is None:
        return "Nothing was measured."
    name, baseline = f"`{summary.baseline}`", summary.backends[summary.baseline]
    novel = [c for c in summary.comparisons if c.scenario == NOVEL]
    faithful = [c for c in novel if c.caveat is None]
    if not faithful:
        alone = f"{name} takes {duration(baseline.novel.median_ms)} on a new sentence"
        rivals = f"; no other backend{_shortfall(novel, summary)}" if novel else ""
        return f"{alone}{_audio(summary, summary.baseline)}{rivals}."
    best = min(faithful, key=lambda c: (c.verdict != "faster", c.ratio))
    rival = f"`{best.backend}`"
    sentence = f"{rival} {_relation(best, name)} on new sentences"
    repeat = summary.comparison(best.backend, REPEAT)
    if repeat and repeat.verdict in ("faster", "slower") and repeat.verdict != best.verdict:
        sentence += f", but {_relation(repeat, name)} on repeated ones"
    audio = _audio(summary, best.backend) + _audio(summary, summary.baseline)
    return f"{'So far, ' * (not summary.complete)}{sentence}{audio}."


def _shortfall(rivals: list[Comparison], summary: Summary) -> str:
    failed = any(summary.backends[rival.backend].failed_requests for rival in rivals)
    what = summary.graded
    return f" gave the right {what} every time" if failed else f"'s {what} is right"


def _relation(comparison: Comparison, baseline: str) -> str:
    return {
        "faster": f"is {times(1 / comparison.ratio)} times as fast as {baseline}",
        "slower": f"takes {times(comparison.ratio)} times as long as {baseline}",
        "same": f"is as fast as {baseline}",
        "undecided": f"is not shown to be faster or slower than {baseline}",
    }[comparison.verdict]


def _audio(summary: Summary, name: str) -> str:
    backend, label = summary.backends[name], f"`{name}`"
    fidelity = backend.fidelity
    if failed := sum(backend.failed_requests.values()):
        return f"; {failed:,} of the requests to {label} failed"
    if fidelity.grade in (None, "matches"):
        return ""
    state = "differs" if fidelity.grade == "differs" else f"is {fidelity.grade}"
    return f"; the {summary.graded} of {label} {state} ({', '.join(fidelity.deviations)})"
