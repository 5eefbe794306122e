"""Scores audio against a reference rendering of the same text; see docs/method.md."""

from contextlib import suppress

from bench._api.output import GRADES, Fidelity, Output
from bench._fidelity.comparison import compare
from bench._fidelity.grading import Margins, findings, gross_fault, is_faulty
from bench._fidelity.waveform import Unusable, Waveform, waveform_correlation

_MEASURES = (
    "correlation",
    "spectral_correlation",
    "gain_db",
    "length_ratio",
    "spectral_distance_db",
    "local_distance_db",
)


def score(output: Output, reference: Output, noise: Output | None) -> Fidelity:
    """Grade `output`. `noise` is the reference rendered with another seed, and widens margins."""
    margins = Margins()
    if noise is not None:
        with suppress(Unusable):
            own = compare(Waveform.of(noise), Waveform.of(reference))
            margins = margins if is_faulty(own, margins) else margins.covering([own])
    return score_within(output, reference, margins)


def score_coarsely(output: Output, reference: Output) -> Fidelity:
    """For two that are known to differ, where no margin says by how much they may."""
    with suppress(Unusable):  # The check of every output reports that.
        if fault := gross_fault(compare(Waveform.of(output), Waveform.of(reference))):
            return Fidelity("broken", deviations=(fault,))
    return Fidelity("matches")


def score_within(output: Output, reference: Output, margins: Margins) -> Fidelity:
    measures: dict[str, float | None] = dict.fromkeys(_MEASURES)
    try:
        wanted = Waveform.of(reference)
    except Unusable as reason:
        return Fidelity("broken", measures, (f"the reference is {reason}",))
    try:
        got = Waveform.of(output)
    except Unusable as reason:
        return Fidelity("broken", measures, (str(reason),))

    comparison = compare(got, wanted)
    measures.update(
        correlation=waveform_correlation(got, wanted),
        spectral_correlation=comparison.spectral_correlation,
        gain_db=comparison.gain_db,
        length_ratio=got.seconds / wanted.seconds,
        spectral_distance_db=comparison.distance_db,
        local_distance_db=comparison.local_distance_db.value,
    )
    found = findings(comparison, margins)
    if got.rate != wanted.rate:
        found.append(("close", f"sampled at {got.rate:g} Hz, not {wanted.rate:g}"))
    grade = GRADES[max((GRADES.index(grade) for grade, _ in found), default=0)]
    return Fidelity(grade, measures, tuple(deviation for _, deviation in found))
