"""The few words that say what a run found. Every verdict in them is the table's."""

from collections import defaultdict
from collections.abc import Iterator

from bench._analysis.fidelity import FidelityFigures
from bench._analysis.lists import counted, listed
from bench._analysis.names import plain_name
from bench._analysis.stats.ratio import DIFFERENT, OPPOSITE, Ratio
from bench._judge.judgement import Comparison
from bench._judge.traffic import Traffic
from bench._record.scenarios import AUDIBLE, HEARD, NOVEL, STALL
from bench._report.documents.engines import trade
from bench._report.documents.revisions import memory_and_audio, not_compared
from bench._report.summary import Summary
from bench._report.text import duration, roughly, times

_IN_WORDS = {
    "faster": "faster than",
    "slower": "slower than",
    "same": "as fast as",
    "undecided": "not shown to be faster or slower than",
}
_BUSIER, _LEAST_CPU_RTF = 3, 0.05


def finding(summary: Summary) -> str:
    if own := summary.settings.workload.presentation().finding(summary):
        return own
    if summary.baseline is None:
        return "Nothing was measured."
    if summary.is_spoilt_by_a_cache:
        return " ".join([*_cached(summary), "That leaves no verdict."])
    best = summary.judgement.best_rivals
    traded = list(trade(summary))
    stories = (
        list(_of_revisions(summary))
        or traded
        or [_story(novel, summary) for novel in best]
        or [_unlike(novel, summary) for novel in unlike_voices(summary)]
    )
    lead = " ".join(stories) or _alone(summary.baseline, summary)
    heard = [as_heard(label, summary) for label in summary.judgement.heard_otherwise if not traded]
    more = (
        *(_passed_over(summary, lead) if stories else ()),
        *_busier(summary),
        *_missable(summary),
        *_cached(summary),
        *_real_time(summary),
    )
    text = " ".join([*heard, lead, *more])
    return f"So far, {text}" if stories and not summary.complete else text


def _alone(label: str, summary: Summary) -> str:
    novel = summary.backends[label].times.novel
    usual, heard = duration(novel.median_ms), ""
    if summary.backends[label].times.streams:
        stalls = f"pauses for {duration(novel.stall_ms)}" if novel.stall_ms else "never pauses"
        heard = f"is heard after {duration(novel.audible_ms)}, {stalls}, and "
    rivals = {c.backend: summary.backends[c.backend] for c in summary.comparisons}
    bars = {bar.kind for name, bar in summary.judgement.barred.items() if name in rivals}
    others = ""
    if bars & {"failed", "skipped"}:
        others = f"; no other backend gave the right {summary.graded} every time"
    elif worded := [name for name, b in rivals.items() if _differs_in_sound_alone(b.fidelity)]:
        others = f"; the audio of {listed(worded)} differs, but has the same words"
    elif rivals:
        others = f"; no other backend's {summary.graded} is right"
    elif ended := [f"`{k}` ({b.status})" for k, b in summary.backends.items() if b.status != "ok"]:
        others = f"; there are no figures for {', '.join(ended)}"
    return f"`{label}` {heard}takes {usual} on a new sentence{_audio(summary, label)}{others}."


def as_heard(label: str, summary: Summary) -> str:
    judgement, parts = summary.judgement, []
    baseline = judgement.pairs[label].old.label
    own, other = (summary.backends[each].times.novel for each in (label, baseline))
    audible, stall = map(judgement.heard(label).get, (AUDIBLE, STALL))
    if audible:
        when = "sooner" if audible == "faster" else "later"
        figures = f"after {duration(own.audible_ms)}, against {duration(other.audible_ms)}"
        parts.append(f"is heard {when} than `{baseline}` ({figures})")
    if stall:
        how = "less" if stall == "faster" else "more"
        figures = f"{duration(own.stall_ms)} a request, against {duration(other.stall_ms)}"
        parts.append(f"pauses {how}{'' if parts else f' than `{baseline}`'} in playing ({figures})")
    return f"`{label}` {(' and ' if audible == stall else ', but ').join(parts)}."


def _of_revisions(summary: Summary) -> Iterator[str]:
    """A pull request's reader wants time, memory and audio, whether or not they changed."""
    for label, backend in summary.backends.items():
        if backend.variant.baseline is None:
            continue
        if backend.fidelity.grade == "broken":
            yield f"`{label}` breaks the audio, so its speed says little."
        if novel := summary.comparison(label, NOVEL):
            yield f"{_story(novel, summary, with_audio=False)} {memory_and_audio(summary, novel)}"
        else:
            yield not_compared(summary, backend.variant.baseline, label)


def _story(novel: Comparison, summary: Summary, *, with_audio: bool = True) -> str:
    label, baseline, judgement = novel.backend, novel.baseline, summary.judgement
    text = f"{_relation(novel.judged, baseline)} on new sentences{_exception(novel, summary)}"
    slower = judgement.trips_gate_by(label)
    if repeat := judgement.otherwise_on_repeats(label):
        link = "; it" if novel.mean_verdict == "undecided" else ", but"
        text += f"{link} {_relation(repeat.judged, baseline)} on repeated ones"
    elif novel.mean_verdict == "undecided" and slower and slower.scenario not in HEARD:
        text += f"; it {_relation(slower.deciding, baseline)} on {plain_name(slower.scenario)}"
    text += (_audio(summary, label) if with_audio else "") + _audio(summary, baseline)
    # Beyond the life that `bench decide` assumes for a process, the start decides the winner.
    if (requests := judgement.repaid_after(label) or 0) > Traffic().requests:
        faster = label if novel.mean_verdict == "faster" else baseline
        text += (
            f". `{faster}` needs about {roughly(requests)} requests to make up for its slower start"
        )
    return f"`{label}` {text}."


def unlike_voices(summary: Summary) -> list[Comparison]:
    rivals = summary.judgement.unlike_rivals
    return [novel for novel in rivals if summary.backends[novel.baseline].fidelity.is_mutual]


def _unlike(novel: Comparison, summary: Summary) -> str:
    fidelity = summary.backends[novel.backend].fidelity
    kept, pace = ", in the same words" * fidelity.keeps_words, _exception(novel, summary)
    return (
        f"`{novel.backend}` {_relation(novel.judged, novel.baseline)} on new sentences{pace}. Both "
        f"are healthy, but their audio differs{kept} ({', '.join(fidelity.deviations)})."
    )


def _passed_over(summary: Summary, lead: str) -> Iterator[str]:
    """A reader who sees a quicker row in the table must learn at once why it did not win."""
    barred = summary.judgement.barred
    for kind, state in (("broken", "is broken"), ("differs", "differs")):
        if labels := [k for k, bar in barred.items() if bar.kind == kind and f"`{k}`" not in lead]:
            yield f"The {summary.graded} of {listed(labels)} {state}."


def _busier(summary: Summary) -> Iterator[str]:
    """A spinning thread costs nothing in time, and much on a machine that is shared."""
    for novel in summary.judgement.best_rivals:
        pair = (novel.backend, novel.baseline)
        usage = {label: summary.backends[label].times.novel.cpu_rtf or 0 for label in pair}
        idle, busy = sorted(pair, key=usage.__getitem__)
        is_far = usage[busy] > max(_LEAST_CPU_RTF, _BUSIER * usage[idle]) and usage[idle]
        if is_far and novel.mean_verdict not in DIFFERENT:
            yield f"`{busy}` uses {roughly(usage[busy] / usage[idle])}× the CPU time of `{idle}`."


def _exception(novel: Comparison, summary: Summary) -> str:
    """Say for which sentences the verdict does not hold."""
    if change := summary.crossovers.get(novel.backend):
        return (
            f" in total: it is {change.below} on those of up to about "
            f"{roughly(change.characters)} characters, and {OPPOSITE[change.below]} on longer ones"
        )
    if novel.basis == "stalls aside":
        return ", outliers aside"
    pair = summary.judgement.pairs[novel.backend]
    if not (novel.usual or pair.stalling == novel.mean_verdict):
        return ", for the same amount of speech" * (pair.pace_factor != 1)
    old, new = pair.stall_counts
    stalls = f"takes far longer on {max(old, new)} of {pair.requests} requests"
    usually = (
        f"it is usually {_IN_WORDS[novel.usual].rpartition(' ')[0]}, but " if novel.usual else ""
    )
    return f" in total: {usually}{'it' if new > old else f'`{novel.baseline}`'} {stalls}"


def _relation(found: Ratio, baseline: str) -> str:
    factor = f"{times(max(found.ratio, 1 / found.ratio))}× " * (found.verdict in DIFFERENT)
    return f"is {factor}{_IN_WORDS[found.verdict]} `{baseline}`"


def _missable(summary: Summary) -> Iterator[str]:
    judgement = summary.judgement
    named = judgement.pairs if judgement.gate else [c.backend for c in judgement.best_rivals]
    if thin := [(rarity, label) for label in named if (rarity := judgement.could_miss(label))]:
        rarity, label = min(thin)
        sentences = counted(judgement.pairs[label].sentences, "new sentence")
        yield f"With only {sentences}, a fault in one sentence of {rarity} could have been missed."


def _cached(summary: Summary) -> Iterator[str]:
    by_claim = defaultdict(list)
    for label, backend in summary.backends.items():
        if found := backend.course.cached_answers:
            hits = found.as_quick_as_repeats
            how = f"answered {hits}" if hits else f"may have answered {found.sent_before}"
            by_claim[f"{how} of the {backend.times.novel.n + hits} new sentences"].append(label)
    for claim, labels in by_claim.items():
        yield f"{listed(labels)} {claim} from a cache."


def _real_time(summary: Summary) -> Iterator[str]:
    measured = {label: b for label, b in summary.backends.items() if b.status == "ok"}
    slow = [label for label, b in measured.items() if (b.times.novel.rtf or 0) > 1]
    if len(slow) == len(measured) > 1:
        yield "Every backend is slower than real time."
    elif slow:
        yield f"{listed(slow, most=len(slow))} {'are' if slow[1:] else 'is'} slower than real time."


def _differs_in_sound_alone(fidelity: FidelityFigures) -> bool:
    return fidelity.grade == "differs" and fidelity.keeps_words


def _audio(summary: Summary, name: str) -> str:
    backend, label = summary.backends[name], f"`{name}`"
    fidelity = backend.fidelity
    if failed := sum(backend.course.failed_requests.values()):
        return f"; {failed:,} of the requests to {label} failed"
    if fidelity.grade in (None, "matches") or fidelity.is_mutual:
        return ""
    state = "differs" if fidelity.grade == "differs" else f"is {fidelity.grade}"
    deviations = ", ".join(fidelity.deviations)
    kept = ", but has the same words" * _differs_in_sound_alone(fidelity)
    return f"; the {summary.graded} of {label} {state}{fidelity.where} ({deviations}){kept}"
