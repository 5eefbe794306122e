"""Finds out whether a function, program or server keeps its answers, and who else gets them."""

import re
from collections.abc import Sequence

from bench._plan.rewording import Rewording
from bench._record.events import CacheProbe
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess

_CHARACTERS = 40
_TEXTS_FOR_WORDS = 200


def probe_cache(process: MeasuredProcess, ledger: Ledger, context: RunContext) -> None:
    """Call this once its timing is over. Without a cache, a variant gets two requests in a run."""
    label, probes = process.label, ledger.cache_probes
    if not probes[label]:
        _ask(process, process.identity.id, None, ledger, context)
    if not (probes[label] and (own := probes[label][0]).is_hit):
        return
    # Its own texts show whether the cache outlives a process, and the others' who shares it.
    for first, *_ in filter(None, list(probes.values())):
        was_asked = any(each.source == first.process for each in probes[label][1:])
        if first.is_hit and first.process != process.identity.id and not was_asked:
            _ask(process, first.process, own.new_ms, ledger, context)


def _ask(
    process: MeasuredProcess,
    source: int,
    known_new_ms: Sequence[float] | None,
    ledger: Ledger,
    context: RunContext,
) -> None:
    """Go on only while each answer is as quick as a cached one."""
    texts = [u.sentence.text for u in context.utterances.values()][:_TEXTS_FOR_WORDS]
    outline = re.sub(r"[.!?。！？]", "", " ".join(texts))[:_CHARACTERS].strip() + "."
    reword, new_ms, again_ms = Rewording(texts), list(known_new_ms or ()), []
    for number in range(CacheProbe.TEXTS):
        text = reword(outline, (ledger.writer.header.run_id, source, number))
        times = [process.time_alone(text) for _ in range(1 if known_new_ms else 2)]
        if not all(times):
            return
        new_ms += times[:-1]
        again_ms.append(times[-1])
        probe = CacheProbe(
            process=process.identity.id,
            source=source,
            characters=len(outline),
            new_ms=tuple(new_ms),
            again_ms=tuple(again_ms),
        )
        if not probe.is_quicker_again:
            break
    ledger.emit(probe)
