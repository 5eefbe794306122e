"""The error of a ratio if a process's bias is bounded, which even a single round can show.

Student's t learns the bias from the rounds, and with a few of them says almost nothing. This
assumes more than nearly all recorded runs showed instead, so a difference far beyond it is decided
at once. Rounds or sentences that scatter more than is assumed overrule it.
"""

import math
from collections.abc import Sequence

import numpy as np

from bench._analysis.stats.error_rate import ALPHA, aside
from bench._analysis.stats.ratio import Floats, jackknife_variance
from bench._analysis.stats.student import critical_value, normal_critical_value

BIAS = 0.12
"""The standard deviation of the log ratio of two processes that take turns on each sentence.
That is 8.5% in each."""
BIAS_APART = 0.2
"""That of two which run one after the other, so that the machine may change between them."""
_SCATTER, _SCATTER_PAIRS = 0.24, 2
"""That of one pair of requests. It counts as so many pairs, lest a few agree by luck."""


def bounded_error(rounds: Sequence[Sequence[tuple[float, float]]], bias: float) -> float | None:
    """Return the standard error of the log ratio of two totals, given each round's pairs."""
    pairs = np.array([pair for round_ in rounds for pair in round_])
    if len(pairs) < 2:
        return None
    totals = np.array([np.sum(round_, axis=0) for round_ in rounds])
    shares = totals[:, 0] / totals[:, 0].sum()
    assumed = bias**2 * float(shares @ shares) + _of_sentences(pairs)
    return math.sqrt(max(assumed, _jackknifed(totals) if len(rounds) > 1 else 0))


def _of_sentences(pairs: Floats) -> float:
    count, logs = len(pairs), np.log(pairs[:, 1] / pairs[:, 0])
    seen, usual = max(_jackknifed(pairs), float(logs.var(ddof=1)) / count), _SCATTER**2 / count
    degrees = _SCATTER_PAIRS + count - 1
    if seen < usual:
        return (_SCATTER_PAIRS * usual + (count - 1) * seen) / degrees
    # What lies beyond the usual is known from these pairs alone, and only as well as t says.
    doubt = critical_value(degrees, aside(ALPHA)) / normal_critical_value(aside(ALPHA))
    return usual + (seen - usual) * doubt**2


def _jackknifed(pairs: Floats) -> float:
    """Unlike the scatter of log ratios, this shows when one stalled request makes the total."""
    without_each = np.log(np.maximum(pairs.sum(axis=0) - pairs, 1e-9))
    return float(jackknife_variance(without_each[:, 1] - without_each[:, 0]))
