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
    """Call this once its timing is over. Without a cache, a variant gets four requests in a run."""
    own, pid = ledger.cache_probes[process.label], process.identity.id
    if not own:
        _ask(process, None, (), ledger, context)
    # Whatever that showed: a cache may be written late, or be gone with its process.
    if len(own) == 1 and own[0].process != pid:
        _ask(process, own[0], (), ledger, context)
    if not (own and (latest := [p for p in own if p.source == own[0].process][-1]).is_hit):
        return
    for first, *_ in filter(None, list(ledger.cache_probes.values())):
        if all(each.source != first.process for each in own):
            _ask(process, first, latest.new_ms, ledger, context)


def _ask(
    process: MeasuredProcess,
    earlier: CacheProbe | None,
    known_new_ms: Sequence[float],
    ledger: Ledger,
    context: RunContext,
) -> None:
    """Send the texts of an earlier probe, or else new ones twice, while each comes back quickly."""
    texts = [u.sentence.text for u in context.utterances.values()][:_TEXTS_FOR_WORDS]
    outline = re.sub(r"[.!?。！？]", "", " ".join(texts))[:_CHARACTERS].strip() + "."
    reword, run_id, pid = Rewording(texts), ledger.writer.header.run_id, process.identity.id
    source, count = (earlier.process, len(earlier.again_ms)) if earlier else (pid, CacheProbe.TEXTS)
    new_ms, again_ms = list(known_new_ms), []
    for number in range(CacheProbe.TEXTS):
        if len(new_ms) <= number:
            new_ms.append(process.time_alone(reword(outline, (run_id, pid, number))))
        again_ms.append(process.time_alone(reword(outline, (run_id, source, number % count))))
        if not all((*new_ms, *again_ms)):
            return
        probe = CacheProbe(
            process=pid,
            source=source,
            characters=len(outline),
            new_ms=tuple(new_ms),
            again_ms=tuple(again_ms),
        )
        if not probe.is_quicker_again:
            break
    ledger.emit(probe)
