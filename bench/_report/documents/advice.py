"""What a run's reader should do about its finding."""

from bench._analysis.headline import Headline
from bench._analysis.stats.ratio import DIFFERENT
from bench._analysis.summary import Backend, Summary
from bench._record.scenarios import NOVEL
from bench._report.documents.workloads import presentation_of

_MOST_RIVALS = 2


def advice(summary: Summary) -> str:
    presentation = presentation_of(summary.settings)
    if not presentation.compares_variants and (own := presentation.advice(summary)):
        return own
    if summary.baseline is None:
        return "The notes say why. `bench doctor` shows what this machine can run."
    if not presentation.compares_variants:
        return ""
    if faulty := [label for label, b in summary.backends.items() if b.baseline and _is_faulty(b)]:
        return f"Find out what is wrong with `{faulty[0]}` before you merge it."
    if not summary.comparisons:
        return "To compare it with something, list a second backend in --backends."
    said = [_on(headline, summary) for headline in summary.headlines[:_MOST_RIVALS]]
    if summary.heard_headlines and not summary.settings.revisions:
        said.append("To choose by what a listener hears, use `bench decide --by audible`.")
    if not said and not _is_faulty(summary.backends[summary.baseline]):
        return f"Keep `{summary.baseline}`."
    return " ".join(said) or "Every backend has a fault, so choose none until it is explained."


def _on(headline: Headline, summary: Summary) -> str:
    rival, baseline = (summary.backends[label] for label in (headline.backend, headline.baseline))
    novel = summary.comparison(headline.backend, NOVEL)
    is_mixed = headline.crossover or headline.outweighed or headline.usual
    is_reversed = headline.repeat in DIFFERENT and headline.verdict not in (
        headline.repeat,
        "undecided",
    )
    if _is_faulty(baseline):
        return f"`{headline.baseline}` has a fault, so do not choose it for its speed."
    if is_mixed or is_reversed:
        return "The better choice depends on your traffic. `bench decide` weighs that for you."
    if headline.verdict == "undecided" and novel and novel.verdict in DIFFERENT:
        return "To be sure, run just these two, with more --processes."
    if headline.verdict == "undecided":
        needs = (novel and novel.needs) or "a run with more --processes should decide it"
        return f"This run cannot tell them apart: {needs}."
    if rival.baseline:
        if headline.verdict == "slower":
            return "Unless the slowdown is intended, look for its cause before you merge."
        return "Its speed gives no reason not to merge it."
    if headline.verdict == "same":
        return f"Speed gives no reason to leave `{headline.baseline}`."
    if headline.verdict == "slower":
        return f"Keep `{headline.baseline}`."
    conditions = {
        "close": ", if the small change in its audio is acceptable",
        None: ", once you have checked its audio",
    }
    condition = conditions.get(rival.fidelity.grade, "")
    if headline.repaid_after and headline.repaid_after > 1:
        condition += ". It starts more slowly, so this is for a process that keeps running"
    return f"Prefer `{headline.backend}` to `{headline.baseline}`{condition}."


def _is_faulty(backend: Backend) -> bool:
    is_wrong = backend.fidelity.grade in ("differs", "broken")
    return backend.status != "ok" or is_wrong or bool(backend.failed_requests)
