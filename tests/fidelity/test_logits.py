from dataclasses import replace

import numpy as np
import pytest

from bench import Output, Steps
from bench._fidelity.logits import score

LOGITS = np.random.default_rng(0).normal(0, 3, (50, 2, 100))
NOISE = np.random.default_rng(1).normal(0, 3, LOGITS.shape)
ONE_STEP = (np.arange(50) == 30)[:, None, None]


def forced(logits):
    return Output(np.arange(50), 25, "tokens", Steps(LOGITS.argmax(-1), logits))


@pytest.mark.parametrize(
    ("logits", "grade", "deviation"),
    [
        (LOGITS + 7 + NOISE * 1e-4, "matches", ""),
        (LOGITS + NOISE * 0.02, "close", "logit r"),
        (LOGITS + NOISE * 0.3, "differs", "logit r"),
        (LOGITS * 1.5, "differs", "of the probability moved"),
        (np.where(ONE_STEP, NOISE, LOGITS), "broken", "at step 31"),
        (np.where(ONE_STEP, np.nan, LOGITS), "broken", "not finite"),
        (LOGITS * 0, "broken", "logit r of 0.0000"),
        (LOGITS[:-1], "broken", "of shape"),
    ],
)
def test_logits_are_graded(logits, grade, deviation):
    found = score(forced(logits), forced(LOGITS), None)
    assert found.grade == grade
    assert deviation in ", ".join(found.deviations)


def test_a_reference_that_overflowed_passes_nothing():
    assert score(forced(LOGITS), forced(LOGITS * np.nan), None).grade == "broken"


def test_agreement_is_the_share_of_likeliest_tokens_in_common():
    found = score(forced(np.where(ONE_STEP, -LOGITS, LOGITS)), forced(LOGITS), None)
    assert found.measures["token_agreement"] == 0.98
    assert found.measures["logit_correlation"] == pytest.approx(-1)


def test_right_logits_do_not_excuse_wrong_audio():
    tone = 0.1 * np.sin(np.arange(16_000) / 5)
    reference = replace(forced(LOGITS), values=tone, rate=16_000, kind="audio")
    assert score(reference, reference, None).grade == "matches"
    found = score(replace(reference, values=tone * 2), reference, None)
    assert (found.grade, found.deviations) == ("close", ("gain +6.0 dB",))
