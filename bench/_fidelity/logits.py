"""Scores a sampled model by its logits, on the reference's own tokens; see docs/method.md."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench._api.output import Fidelity, Grade, Output
from bench._fidelity import speech

# The limits past which each grade applies, the gravest first.
_LEAST_CORRELATION: dict[Grade, float] = {"broken": 0.8, "differs": 0.99, "close": 0.9999}
_MOST_DISTANCE: dict[Grade, float] = {"broken": 0.3, "differs": 0.05, "close": 0.005}


def score(output: Output, reference: Output, noise: Output | None) -> Fidelity:
    """Grade the logits and, where the tokens were turned into audio, that too."""
    assert output.steps and reference.steps, "both were made under teacher forcing"
    got, wanted = output.steps.logits.astype(np.float64), reference.steps.logits.astype(np.float64)
    if got.shape != wanted.shape:
        return Fidelity("broken", deviations=(f"logits of shape {got.shape}, not {wanted.shape}",))
    for whose, logits in (("the reference's", wanted), ("its", got)):
        if not np.isfinite(logits).all():
            return Fidelity("broken", deviations=(f"{whose} logits are not finite",))

    by_step = _correlations(got, wanted).min(axis=1)
    distance = float(np.abs(_softmax(got) - _softmax(wanted)).sum(axis=-1).mean() / 2)
    measures: dict[str, float | None] = {
        "logit_correlation": float(by_step.min()),
        "token_agreement": float(np.mean(got.argmax(axis=-1) == wanted.argmax(axis=-1))),
        "distribution_distance": distance,
    }
    found = list(_findings(by_step, distance))
    if output.kind == "audio":
        heard = speech.score(output, reference, noise)
        measures |= heard.measures
        found += ((heard.grade, deviation) for deviation in heard.deviations)
    return speech.graded(found, measures)


def _findings(correlations: NDArray[Any], distance: float) -> Iterator[speech.Finding]:
    worst = int(correlations.argmin())
    for grade, least in _LEAST_CORRELATION.items():
        if correlations[worst] < least:
            yield grade, f"logit r of {correlations[worst]:.4f} at step {worst + 1}"
            break
    # Correlation is blind to scale, which acts as a temperature.
    for grade, most in _MOST_DISTANCE.items():
        if distance > most:
            yield grade, f"{distance:.1%} of the probability moved"
            break


def _correlations(got: NDArray[Any], wanted: NDArray[Any]) -> NDArray[Any]:
    a, b = (x - x.mean(axis=-1, keepdims=True) for x in (got, wanted))
    norms = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    correlations: NDArray[Any] = (a * b).sum(axis=-1) / np.maximum(norms, 1e-30)
    return correlations.clip(max=1)


def _softmax(logits: NDArray[Any]) -> NDArray[Any]:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: NDArray[Any] = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities
