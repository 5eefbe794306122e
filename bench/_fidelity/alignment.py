"""Dynamic time warping inside a band, so that time and memory grow linearly with length."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench._fidelity.spectra import frames_in
from bench._fidelity.waveform import Floats

_REACH = frames_in(2.0)
# Free warping can bend one sentence into a fair likeness of any other.
_WARP_COST = 0.3
_BOTH, _REFERENCE_ONLY, _OUTPUT_ONLY = range(3)


@dataclass(frozen=True)
class Alignment:
    """A path that visits every frame of both signals in order, one entry a step."""

    reference: NDArray[np.intp]
    output: NDArray[np.intp]

    @property
    def reference_advances(self) -> NDArray[np.bool_]:
        return np.diff(self.reference, prepend=-1) > 0

    @property
    def output_advances(self) -> NDArray[np.bool_]:
        return np.diff(self.output, prepend=-1) > 0


def align(reference: Floats, output: Floats) -> Alignment:
    """Find the cheapest path through two sequences of unit vectors, by cosine distance."""
    rows, columns = len(reference), len(output)
    if rows == 1:
        return Alignment(np.zeros(columns, np.intp), np.arange(columns))
    # Wide enough that consecutive rows overlap, however steep the diagonal.
    width = min(columns, 2 * (_REACH + columns // (rows - 1)))
    centres = np.linspace(0, columns - 1, rows).astype(np.intp)
    firsts = np.clip(centres - width // 2, 0, columns - width)

    moves = np.empty((rows, width), np.int8)
    totals = np.full(columns + 1, np.inf)  # Column j of the row above is at j + 1.
    totals[0] = 0
    for row, first in enumerate(firsts):
        cost = 1 - output[first : first + width] @ reference[row]
        diagonal = totals[first : first + width]
        vertical = totals[first + 1 : first + width + 1] + _WARP_COST
        # Steps along the row depend on each other, but unroll into a running minimum.
        along = np.cumsum(cost + _WARP_COST)
        entering = np.minimum(diagonal, vertical) + cost - along
        best = np.minimum.accumulate(entering)
        moves[row] = np.where(diagonal <= vertical, _BOTH, _REFERENCE_ONLY)
        moves[row, best < entering] = _OUTPUT_ONLY
        totals[first] = np.inf
        totals[first + 1 : first + width + 1] = best + along
    return _trace_back(moves, firsts, columns)


def _trace_back(moves: NDArray[np.int8], firsts: NDArray[np.intp], columns: int) -> Alignment:
    row, column = len(moves) - 1, columns - 1
    steps = []
    while row >= 0:
        steps.append((row, column))
        move = int(moves[row, column - firsts[row]])
        row -= move != _OUTPUT_ONLY
        column -= move != _REFERENCE_ONLY
    reference, output = np.array(steps[::-1], np.intp).T
    return Alignment(reference, output)
