"""What is said of variants that are meant to sound different: the trade between them."""

from collections.abc import Iterator

from bench._analysis.lists import listed
from bench._analysis.stats.ratio import DIFFERENT
from bench._api.measures import Measure
from bench._record.scenarios import NOVEL
from bench._report.summary import Summary
from bench._report.text import figure, times


def contenders(summary: Summary) -> list[str]:
    """Return those that may be chosen, the quickest first, if the run has a trade to name."""
    backends, barred = summary.backends, summary.judgement.barred
    allowed = [k for k, b in backends.items() if b.status == "ok" and k not in barred]
    is_trade = allowed[1:] and any(backends[label].variant.is_apart for label in allowed)
    ratios = {c.backend: c.judged.ratio for c in summary.comparisons if c.scenario == NOVEL}
    is_asked = is_trade and ratios and not summary.settings.revisions
    return sorted(allowed, key=lambda label: ratios.get(label, 1)) if is_asked else []


def trade(summary: Summary) -> Iterator[str]:
    if not (labels := contenders(summary)):
        return
    first, second, *_ = labels
    found = summary.judgement.between(first, second)
    if found and found.verdict(summary.min_effect) in DIFFERENT:
        # Their own rounds may reverse the order that their ratios to the baseline gave.
        first, second = (first, second) if found.ratio < 1 else (second, first)
        lead = f"{times(max(found.ratio, 1 / found.ratio))}× faster than `{second}`"
        yield f"`{first}` is the quickest on new sentences, {lead}."
    else:
        yield f"{listed(labels[:2])} are not shown to differ in speed on new sentences."
    for measure in (each for each in summary.measures if each.tolerance):
        yield from _best_sounding(summary, measure, labels)


def how_to_choose(summary: Summary) -> str:
    advice = (
        "They sound different, so listen before you choose: run with --save-audio, and open "
        "`bench report --format html`."
    )
    is_rated = any(measure.tolerance for measure in summary.measures)
    return advice + " `bench list` shows --measures that predict quality." * (not is_rated)


def _best_sounding(summary: Summary, measure: Measure, labels: list[str]) -> Iterator[str]:
    found = {label: summary.backends[label].measures[measure.key] for label in labels}
    means = {label: each.mean for label, each in found.items() if each.mean is not None}
    if len(means) < 2:
        return
    best, second, *_ = sorted(means, key=lambda label: -measure.sign * means[label])
    rival = second if best == labels[0] or labels[0] not in means else labels[0]
    scores = f"{figure(means[best])}, against {figure(means[rival])} for `{rival}`"
    if found[best].is_best:
        yield f"`{best}` is predicted to sound best: {scores}."
    else:
        both = f"{listed([best, second])} are predicted to sound best"
        yield f"{both}, and about alike: {figure(means[best])} and {figure(means[second])}."
