"""Which comparisons of a run are decided."""

import math

from bench._analysis.comparison import agreed, estimates, repeat_scenario, times
from bench._analysis.grouping import VariantLog
from bench._analysis.headline import ASIDE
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
