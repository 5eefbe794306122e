"""What a run's reader should do about its finding."""

from bench._analysis.headline import Headline
from bench._analysis.stats.ratio import DIFFERENT
from bench._record.scenarios import BASIC, HEARD, NOVEL, REVISIT
from bench._report.documents.finding import unproven_on_repeats
from bench._report.summary import Backend, Summary

_MOST_RIVALS = 2


def advice(summary: Summary) -> str:
    presentation = summary.settings.workload.presentation()
    if not summary.settings.workload.compares_variants and (own := presentation.advice(summary)):
        return own
    if summary.baseline is None:
        return _on_missing(summary)
    if summary.is_spoilt_by_a_cache:
        return _on_caches(summary)
    if not summary.settings.workload.compares_variants:
        return ""
    if faulty := [label for label, b in summary.backends.items() if b.baseline and _is_faulty(b)]:
        return f"Find out what is wrong with `{faulty[0]}` before you merge it."
    if not summary.comparisons and len(summary.backends) > 1:
        return _on_missing(summary)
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
    is_mixed = headline.crossover or headline.outweighed or headline.usual
    repeat = unproven_on_repeats(headline, summary) or headline.repeat
    is_reversed = repeat in DIFFERENT and headline.verdict not in (repeat, "undecided")
    if _is_faulty(baseline):
        return f"`{headline.baseline}` has a fault, so do not choose it for its speed."
    if rival.baseline and "slower" in (headline.verdict, headline.repeat):
        return "Unless the slowdown is intended, look for its cause before you merge."
    if is_mixed or (is_reversed and not _fades_between_repeats(headline, summary)):
        return "The better choice depends on your traffic. `bench decide` weighs that for you."
    if is_reversed:
        usual = _by_new_sentences(headline, summary)
        return f"{usual} The result on repeats is not seen once other sentences come between."
    return _by_new_sentences(headline, summary)


def _fades_between_repeats(headline: Headline, summary: Summary) -> bool:
    """Traffic seldom repeats a sentence at once, so `bench decide` counts later repeats alone."""
    at_once = summary.on_repeats(headline.backend)
    later = summary.comparison(headline.backend, REVISIT)
    if not (at_once and later and later.low and later.high):
        return False
    return later.verdict != at_once.verdict and not later.low <= at_once.ratio <= later.high


def _by_new_sentences(headline: Headline, summary: Summary) -> str:
    rival, novel = summary.backends[headline.backend], summary.comparison(headline.backend, NOVEL)
    if headline.verdict == "undecided" and _is_within_gate(headline.backend, summary):
        return "Any slowdown is shown to be within --fail-slower, so its speed is acceptable."
    if headline.verdict == "undecided" and novel and novel.verdict in DIFFERENT:
        return "To be sure, run just these two, with more --processes."
    if headline.verdict == "undecided":
        needs = (novel and novel.needs) or "a run with more --processes may decide it"
        return f"This run cannot tell them apart: {needs}."
    if rival.baseline:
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


def _on_caches(summary: Summary) -> str:
    if not any(
        b.cached_answers and b.cached_answers.shared_with for b in summary.backends.values()
    ):
        return "Empty that cache or turn it off, and run again."
    own = ": the variable BENCH_REVISION tells the two apart" * bool(summary.settings.revisions)
    return f"They share that cache. Turn it off, or give each its own{own}."


def _on_missing(summary: Summary) -> str:
    # The doctor knows this machine's runtimes, and nothing of a user's server or program.
    lacks = any(b.status == "unavailable" and not b.takes_text for b in summary.backends.values())
    return "The notes say why." + " `bench doctor` shows what this machine can run." * lacks


def _is_within_gate(label: str, summary: Summary) -> bool:
    limit = summary.settings.thresholds.fail_slower
    gated = filter(None, (summary.comparison(label, scenario) for scenario in (*BASIC, *HEARD)))
    return limit is not None and all(c.mean_high and c.mean_high <= 1 + limit for c in gated)


def _is_faulty(backend: Backend) -> bool:
    is_wrong = backend.fidelity.grade in ("differs", "broken")
    return backend.status != "ok" or is_wrong or bool(backend.failed_requests)
