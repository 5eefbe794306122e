"""Which comparisons of a run are decided, and what its report says of how it ended."""

import math
from collections.abc import Iterator, Sequence

from bench._analysis.comparison import agreed, estimates, repeat_scenario, times
from bench._analysis.grouping import VariantLog
from bench._analysis.headline import ASIDE
from bench._analysis.lists import listed
from bench._record.events import Stopped
from bench._record.record import Record
from bench._record.scenarios import NOVEL

NOTABLE_REVERSAL = math.log(1.25)


def is_decided(
    baseline: VariantLog, rival: VariantLog, rivals: int, tests: float, min_effect: float
) -> bool:
    """New sentences need a verdict. So do repeats, if they point well the other way."""
    scenarios = (NOVEL, repeat_scenario(rival))
    novel, repeat = ((times(baseline, s), times(rival, s)) for s in scenarios)
    verdict = agreed(*novel, tests, min_effect)
    if verdict != "slower":  # It may be the best of several by luck.
        verdict = agreed(*novel, tests * rivals, min_effect)
    if verdict == "undecided" or repeat[0].keys().isdisjoint(repeat[1]):
        return verdict != "undecided"
    on_novel, on_repeat = (estimates(*pair)[0].mean for pair in (novel, repeat))
    is_reversed = abs(on_repeat) > NOTABLE_REVERSAL and (
        verdict == "same" or on_novel * on_repeat < 0
    )
    # As strict as the finding, which would otherwise be silent on what the run stopped for.
    return not is_reversed or agreed(*repeat, max(tests, ASIDE), min_effect) != "undecided"


def is_near_gate(baseline: VariantLog, rival: VariantLog, tests: float, limit: float) -> bool:
    """Whether the time for new sentences may lie on either side of --fail-slower."""
    below, above = times(baseline, NOVEL), times(rival, NOVEL)
    interval = estimates(below, above, tests)[1].interval
    return interval is None or interval[0] <= 1 + limit <= interval[1]


def stopping_notes(record: Record, measured: Sequence[VariantLog]) -> Iterator[str]:
    header = record.header
    for stop in record.all(Stopped):
        if stop.cut_off:
            yield (
                f"The deadline cut `{stop.cut_off}` off after {stop.cut_off_ms / 1000:.0f} s of "
                "one step. That step is in no figure, so a stall may be hidden. Raise --budget."
            )
        elif stop.reason == "deadline" and not header.plan.stopping:
            yield "The deadline came before the work that was asked for was done. Raise --budget."
    rounds = header.settings.processes or 0
    if header.settings.is_tuning:
        return
    if early := [log.label for log in measured if log.finished and log.finished.rounds < rounds]:
        yield (
            f"{listed(early)} needed fewer rounds than the others, and so spoke fewer sentences. "
            "Compare backends by their ratios, which use only the sentences that both spoke."
        )
