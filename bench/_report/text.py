"""Numbers as they appear in reports."""

import math
from collections.abc import Mapping

from bench._analysis.stats.ratio import DIFFERENT, Ratio
from bench._judge.judgement import Comparison
from bench._record.scenarios import BY_EAR, FED_WAITS, STALL

MISSING = "–"
RATIO_KEY = "In brackets, the 95% interval. With a ?, the difference may be chance"
RTF_MEANING = "seconds of work for each second of speech"
SIZES = ("smaller", "larger")
_OF_HEARD = {
    n: ("shorter", "longer") if n in (STALL, FED_WAITS) else ("sooner", "later") for n in BY_EAR
}
_TOO_WIDE = 5
"""An interval that spans this factor is put in words."""


def figure(value: float) -> str:
    """Three significant digits, or the whole number if it has more."""
    if not value or abs(value) >= 1e9:
        return f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def duration(ms: float | None) -> str:
    if ms is None:
        return MISSING
    return f"{figure(ms)} ms" if ms < 9999.5 else f"{figure(ms / 1000)} s"


def seconds(ms: float | None) -> str:
    return MISSING if ms is None else f"{figure(ms / 1000)} s"


def size(count: float | None) -> str:
    if count is None:
        return MISSING
    if 0 < count < 2**20 - 2**9:
        return f"{count / 2**10:.0f} KiB"
    mebibytes = count / 2**20
    return f"{mebibytes:.0f} MiB" if mebibytes < 9999.5 else f"{mebibytes / 1024:.1f} GiB"


def peaks(by_kind: Mapping[str, int]) -> str:
    shown = (size(n) if kind == "host" else f"{size(n)} {kind}" for kind, n in by_kind.items())
    return " + ".join(shown) or MISSING


def optional(value: float | None, spec: str = "") -> str:
    if value is None:
        return MISSING
    return format(value, spec) if spec else figure(value)


def times(ratio: float) -> str:
    return f"{ratio:.2f}" if 0.1 <= ratio < 10 else figure(ratio)


def ratio_with_interval(ratio: float, low: float | None, high: float | None) -> str:
    interval = "" if low is None or high is None else f" ({times(low)}–{times(high)})"
    return f"{times(ratio)}×{interval}"


def judged_ratio(found: Ratio | None, words: tuple[str, str] = DIFFERENT) -> str:
    """State a ratio as a factor of 1 or more and a direction. A question mark means undecided.

    `words` are those for less and for more.
    """
    if found is None:
        return MISSING
    if math.isnan(found.ratio):
        return found.verdict
    is_less = found.ratio < 1
    factor = f"{times(1 / found.ratio if is_less else found.ratio)}× {words[0 if is_less else 1]}"
    if found.low is None or found.high is None:
        return f"{factor}? (one round)"
    if found.verdict == "same":
        return f"same (within {math.ceil(100 * (max(found.high, 1 / found.low) - 1) - 1e-9) or 1}%)"
    if found.verdict == "undecided" and found.high > _TOO_WIDE * found.low:
        return f"{factor}? (too few rounds)"
    low, high = (1 / found.high, 1 / found.low) if is_less else (found.low, found.high)
    if high > _TOO_WIDE * low:
        return f"at least {times(low)}× {words[0 if is_less else 1]}"
    return f"{factor}{'?' if found.verdict == 'undecided' else ''} ({times(low)}–{times(high)})"


def judged_time(scenario: str, found: Ratio | None) -> str:
    return judged_ratio(found, _OF_HEARD.get(scenario, DIFFERENT))


def judged_comparison(found: Comparison | None) -> str:
    if found is None:
        return MISSING
    if found.basis == "stalls":  # Its interval decided nothing.
        ratio = found.judged.ratio
        return f"{times(max(ratio, 1 / ratio))}× {found.mean_verdict}, by outliers"
    return judged_time(found.scenario, found.judged) + ", outliers aside" * (found.basis != "total")


def roughly(value: float) -> str:
    """A whole number, to two significant digits."""
    return f"{float(f'{value:.2g}'):,.0f}"


def excerpt(text: str, length: int) -> str:
    return f"“{text if len(text) <= length else text[: length - 1] + '…'}”"


def assignments(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={_plain(value)}" for name, value in values.items())


def _plain(value: object) -> str:
    if value is None:
        return "unset"
    return str(value).lower() if isinstance(value, bool) else str(value)
