"""Grades pipelines that speak a sentence differently each time; see docs/method.md."""

import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._api.output import VARIATION_DB, Fidelity, Output
from bench._fidelity.comparison import AudioDifference, compare
from bench._fidelity.speech import Margins, findings, is_faulty, score_within
from bench._fidelity.waveform import Unusable, Waveform

FEWEST_RENDERINGS = 2
_MOST_RENDERINGS = 7
"""Both beside the first."""

_SAME_LEVEL = 0.01
_FAINT_NOISE = 0.15
_LEAST_NOISE_MARGIN_DB = -40.0
_SECOND_OPINIONS = 3
# Piper's draws lie up to about 6 dB apart, and two sentences over 8 dB.
_SAME_WORDS = Margins(distance_db=7)


def wants_another(renderings: Sequence[Output], fewest: int = FEWEST_RENDERINGS) -> bool:
    """`fewest` is how many should follow the first if they are all equal."""
    if _are_equal(renderings):
        return len(renderings) <= fewest
    is_steady = all(_is_near(output.values, renderings[0].values) for output in renderings)
    return len(renderings) <= (FEWEST_RENDERINGS if is_steady else _MOST_RENDERINGS)


def _is_near(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """Whether only faint noise parts them, as with Kokoro's vocoder."""
    if one.shape != other.shape or not one.size:
        return False
    level = other.std()
    is_level = abs(one.std() - level) <= _SAME_LEVEL * level
    return bool(is_level and (one - other).std() <= _FAINT_NOISE * level)


def _are_equal(renderings: Sequence[Output]) -> bool:
    return all(np.array_equal(output.values, renderings[0].values) for output in renderings)


@dataclass(frozen=True)
class Variation:
    """How a pipeline's further renderings of one sentence differ from its first."""

    renderings: tuple[Output, ...]
    differences: tuple[AudioDifference, ...]

    @classmethod
    def of(cls, first: Output, further: Sequence[Output]) -> "Variation | None":
        """Return None if there are too few sound renderings that differ."""
        # Repeats that agree with each other and not with the first come from another code path.
        if _are_equal(further):
            return None
        kept: list[Output] = []
        differences: list[AudioDifference] = []
        for output in further:
            with suppress(Unusable):
                one, other = Waveform.of(output), Waveform.of(first)
                # A fault must not excuse itself.
                if not is_faulty(difference := compare(one, other), _SAME_WORDS):
                    kept.append(output)
                    # Some measures see only what the output lacks, so take each pair both ways.
                    differences += [difference, compare(other, one)]
        return cls(tuple(kept), tuple(differences)) if len(kept) >= FEWEST_RENDERINGS else None

    @property
    def margins(self) -> Margins:
        covering = Margins().covering(self.differences)
        # Added noise is read band by band, and of two draws either may be the louder in a few.
        hiss_db = max(each.hiss_db for each in self.differences)
        least_db = _LEAST_NOISE_MARGIN_DB if self.is_audible else covering.noise_db
        return replace(covering, noise_db=max(covering.noise_db, hiss_db, least_db))

    @property
    def is_audible(self) -> bool:
        """Whether it would be graded `differs` against itself."""
        found = (grade for each in self.differences for grade, _ in findings(each, Margins()))
        return "differs" in found

    @property
    def distance_db(self) -> float:
        return statistics.fmean(each.distance_db for each in self.differences)


def score(
    output: Output, reference: Output, of_reference: Variation | None, own: Variation | None
) -> Fidelity:
    found, used = _against(output, reference, of_reference), of_reference
    # Where both vary, only the reference's variation counts: more of it may be the damage.
    is_steady = not (of_reference and of_reference.is_audible)
    if found.grade == "differs" and is_steady and own and own.is_audible:
        excused = score_within(output, reference, own.margins)
        if excused.grade != "differs":
            deviations = ("varies from call to call", *excused.deviations)
            found, used = replace(excused, grade="close", deviations=deviations), own
    if used and used.is_audible:
        return replace(found, measures=found.measures | {VARIATION_DB: used.distance_db})
    return found


def _against(output: Output, reference: Output, variation: Variation | None) -> Fidelity:
    found = score_within(output, reference, variation.margins if variation else Margins())
    if found.grade != "broken" or not variation:
        return found
    # Two draws may align badly by chance. A real fault shows against the others too.
    others = variation.renderings[:_SECOND_OPINIONS]
    opinions = [score_within(output, other, variation.margins) for other in others]
    sound = [opinion for opinion in opinions if opinion.grade != "broken"]
    return min(sound, key=lambda each: len(each.deviations)) if len(sound) > 1 else found
