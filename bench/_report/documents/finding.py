"""The few words that say what a run found."""

import math
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from bench._analysis.comparison import Comparison
from bench._analysis.fidelity import FidelityFigures
from bench._analysis.headline import Headline, HeardHeadline
from bench._analysis.lists import listed
from bench._analysis.stats.ratio import DIFFERENT, Verdict
from bench._analysis.stopping import NOTABLE_REVERSAL
from bench._judge.traffic import Traffic
from bench._record.scenarios import NOVEL
from bench._report.documents.revisions import memory_and_audio, not_compared
from bench._report.summary import Summary
from bench._report.text import duration, roughly, times

_IN_WORDS = {
    "faster": "faster than",
    "slower": "slower than",
    "same": "as fast as",
    "undecided": "not shown to be faster or slower than",
}
_NOTABLE_GAP = 1.1
"""Between the typical ratio and that of the totals."""


def with_finding(summary: Summary) -> Summary:
    return replace(summary, finding=finding(summary))


def finding(summary: Summary) -> str:
    if own := summary.settings.workload.presentation().finding(summary):
        return own
    if summary.baseline is None:
        return "Nothing was measured."
    if summary.is_spoilt_by_a_cache:
        return " ".join([*_cached(summary), "That leaves no verdict."])
    stories = list(_of_revisions(summary)) or [_story(h, summary) for h in summary.headlines]
    lead = " ".join(stories) or _alone(summary.baseline, summary)
    heard = [_as_heard(headline, summary) for headline in summary.heard_headlines]
    text = " ".join([*heard, lead, *_cached(summary), *_real_time(summary)])
    return f"So far, {text}" if stories and not summary.complete else text


def _alone(label: str, summary: Summary) -> str:
    novel = summary.backends[label].novel
    usual, heard = duration(novel.median_ms), ""
    if summary.backends[label].streams:
        stalls = f"pauses for {duration(novel.stall_ms)}" if novel.stall_ms else "never pauses"
        heard = f"is heard after {duration(novel.audible_ms)}, {stalls}, and "
    rivals = {c.backend: summary.backends[c.backend] for c in summary.comparisons}
    others = ""
    if any(rival.failed_requests for rival in rivals.values()):
        others = f"; no other backend gave the right {summary.graded} every time"
    elif worded := [name for name, b in rivals.items() if _differs_in_sound_alone(b.fidelity)]:
        others = f"; the audio of {listed(worded)} differs, but has the same words"
    elif rivals:
        others = f"; no other backend's {summary.graded} is right"
    elif ended := [f"`{k}` ({b.status})" for k, b in summary.backends.items() if b.status != "ok"]:
        others = f"; there are no figures for {', '.join(ended)}"
    return f"`{label}` {heard}takes {usual} on a new sentence{_audio(summary, label)}{others}."


def _as_heard(headline: HeardHeadline, summary: Summary) -> str:
    own, other = (summary.backends[label].novel for label in (headline.backend, headline.baseline))
    baseline, parts = f"`{headline.baseline}`", []
    if headline.audible in DIFFERENT:
        when = "sooner" if headline.audible == "faster" else "later"
        figures = f"after {duration(own.audible_ms)}, against {duration(other.audible_ms)}"
        parts.append(f"is heard {when} than {baseline} ({figures})")
    if headline.stall in DIFFERENT:
        how = "less" if headline.stall == "faster" else "more"
        figures = f"{duration(own.stall_ms)} a request, against {duration(other.stall_ms)}"
        parts.append(f"pauses {how}{'' if parts else f' than {baseline}'} in playing ({figures})")
    link = " and " if headline.audible == headline.stall else ", but "
    return f"`{headline.backend}` {link.join(parts)}."


def _of_revisions(summary: Summary) -> Iterator[str]:
    """A pull request's reader wants time, memory and audio, whether or not they changed."""
    headlines = {headline.backend: headline for headline in summary.headlines}
    for label, backend in summary.backends.items():
        if backend.baseline is None:
            continue
        if backend.fidelity.grade == "broken":
            yield f"`{label}` breaks the audio, so its speed says little."
        if not (novel := summary.comparison(label, NOVEL)):
            yield not_compared(summary, backend.baseline, label)
        elif label in headlines:
            story = _story(headlines[label], summary, with_audio=False)
            yield f"{story} {memory_and_audio(summary, novel)}"
        else:
            time = _relation(novel.verdict, novel.ratio, f"`{novel.baseline}`")
            yield f"`{label}` {time} on new sentences. {memory_and_audio(summary, novel)}"


def _story(headline: Headline, summary: Summary, *, with_audio: bool = True) -> str:
    baseline, text = f"`{headline.baseline}`", _on_new_sentences(headline, summary)
    repeat = summary.on_repeats(headline.backend)
    if repeat and headline.repeat in DIFFERENT and headline.repeat != headline.verdict:
        link = ", but" if headline.verdict in (*DIFFERENT, "same") else "; it"
        text += f"{link} {_relation(headline.repeat, repeat.ratio, baseline)} on repeated ones"
    elif unproven := unproven_on_repeats(headline, summary):
        text += f", but may be {unproven} on repeated ones"
    if with_audio:
        text += _audio(summary, headline.backend)
    text += _audio(summary, headline.baseline)
    # Beyond the life that `bench decide` assumes for a process, the start decides the winner.
    if headline.repaid_after and headline.repaid_after > Traffic().requests:
        faster = headline.backend if headline.verdict == "faster" else headline.baseline
        count = roughly(headline.repaid_after)
        text += f". `{faster}` needs about {count} requests to make up for its slower start"
    return f"`{headline.backend}` {text}."


def unproven_on_repeats(headline: Headline, summary: Summary) -> Verdict | None:
    """Return the table's verdict on repeats, if it goes well against the finding's on new text."""
    repeat = summary.on_repeats(headline.backend)
    if not repeat or headline.repeat != "undecided" or headline.verdict == "undecided":
        return None
    is_notable = abs(math.log(repeat.ratio)) > NOTABLE_REVERSAL
    is_opposed = repeat.verdict in DIFFERENT and repeat.verdict != headline.verdict
    return repeat.verdict if is_notable and is_opposed else None


def _on_new_sentences(headline: Headline, summary: Summary) -> str:
    novel, baseline = summary.comparison(headline.backend, NOVEL), f"`{headline.baseline}`"
    assert novel and novel.mean_ratio
    is_total_known = headline.total != "undecided"
    in_total = f"{_relation(headline.total, novel.mean_ratio)} in total"
    if change := headline.crossover:
        above = "slower" if change.below == "faster" else "faster"
        text = (
            f"is {change.below} than {baseline} on new sentences of up to about "
            f"{roughly(change.characters)} characters, and {above} on longer ones"
        )
        return f"{text}; on this text it {in_total}" if is_total_known else text
    if (pooled := headline.outweighed) and headline.total in ("undecided", pooled.usual):
        opposite: Verdict = "slower" if pooled.usual == "faster" else "faster"
        stalls = _stalls(
            headline, pooled.usual == "faster", f"{pooled.stalls} of {pooled.requests} requests"
        )
        return (
            f"is usually {_IN_WORDS[pooled.usual]} {baseline} on new sentences, but {stalls}"
            f"{_relation(opposite, pooled.ratio)} in total, repeats included"
        )
    if headline.usual == "undecided":
        total = _relation(headline.total, novel.mean_ratio, baseline)
        return f"{total} on new sentences in total, though it is not shown to differ on most"
    if headline.usual:
        usually = f"is usually {_IN_WORDS[headline.usual]} {baseline} on new sentences"
        if not is_total_known:
            in_total = f"may not be {_bare(headline.usual)} in total"
        return f"{usually}, but {_novel_stalls(headline, novel, summary)}{in_total}"
    if headline.verdict == "undecided":
        return _unproven(headline, novel)
    text = f"{_relation(headline.verdict, novel.ratio, baseline)} on new sentences"
    if (
        headline.verdict == "same"
        or 1 / _NOTABLE_GAP < novel.mean_ratio / novel.ratio < _NOTABLE_GAP
    ):
        return text
    return f"{text} ({times(max(novel.mean_ratio, 1 / novel.mean_ratio))}× in total)"


def _unproven(headline: Headline, novel: Comparison) -> str:
    """The table may show a verdict that the finding cannot stand behind. Say why."""
    against = f"`{headline.baseline}` on new sentences"
    shown = {novel.verdict, novel.mean_verdict} - {"undecided", "same"}
    if len(shown) != 1:
        return f"is {_IN_WORDS['undecided']} {against}"
    doubt = "this run is too small to be sure"
    if novel.verdict == novel.mean_verdict:
        doubt = f"the best of {headline.rivals} can lead by that much by chance"
    return f"may be {_IN_WORDS[shown.pop()]} {against}, but {doubt}"


def _novel_stalls(headline: Headline, novel: Comparison, summary: Summary) -> str:
    """Name the side whose stalls move the total away from the typical request, if any do."""
    is_own = (novel.mean_ratio or 0) > novel.ratio
    backend = summary.backends[headline.backend if is_own else headline.baseline]
    if not (backend.request_stalls and backend.request_stalls.n):
        return ""
    return _stalls(headline, is_own, f"{backend.request_stalls.n} of {backend.novel.n}")


def _stalls(headline: Headline, is_own: bool, share: str) -> str:
    if is_own:
        return f"it stalls on {share} and "
    return f"`{headline.baseline}` stalls on {share}, and `{headline.backend}` "


def _relation(verdict: Verdict, ratio: float, baseline: str = "") -> str:
    if verdict not in DIFFERENT:
        return f"is {_IN_WORDS[verdict]} {baseline}" if baseline else f"is {_bare(verdict)}"
    return f"is {times(max(ratio, 1 / ratio))}× {verdict}" + (
        f" than {baseline}" if baseline else ""
    )


def _bare(verdict: Verdict) -> str:
    """Without the closing "than" or "as"."""
    return _IN_WORDS[verdict].rpartition(" ")[0]


def _cached(summary: Summary) -> Iterator[str]:
    by_claim = defaultdict(list)
    for label, backend in summary.backends.items():
        if found := backend.cached_answers:
            hits = found.as_quick_as_repeats
            how = f"answered {hits}" if hits else f"may have answered {found.sent_before}"
            by_claim[f"{how} of the {backend.novel.n + hits} new sentences"].append(label)
    for claim, labels in by_claim.items():
        yield f"{listed(labels)} {claim} from a cache."


def _real_time(summary: Summary) -> Iterator[str]:
    measured = {label: b for label, b in summary.backends.items() if b.status == "ok"}
    slow = [label for label, b in measured.items() if (b.novel.rtf or 0) > 1]
    if len(slow) == len(measured) > 1:
        yield "Every backend is slower than real time."
    elif slow:
        yield f"{listed(slow, most=len(slow))} {'are' if slow[1:] else 'is'} slower than real time."


def _differs_in_sound_alone(fidelity: FidelityFigures) -> bool:
    return fidelity.grade == "differs" and fidelity.keeps_words


def _audio(summary: Summary, name: str) -> str:
    backend, label = summary.backends[name], f"`{name}`"
    fidelity = backend.fidelity
    if failed := sum(backend.failed_requests.values()):
        return f"; {failed:,} of the requests to {label} failed"
    if fidelity.grade in (None, "matches"):
        return ""
    state = "differs" if fidelity.grade == "differs" else f"is {fidelity.grade}"
    deviations = ", ".join(fidelity.deviations)
    kept = ", but has the same words" * _differs_in_sound_alone(fidelity)
    return f"; the {summary.graded} of {label} {state}{fidelity.where} ({deviations}){kept}"
