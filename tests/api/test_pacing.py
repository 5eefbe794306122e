import pytest

from bench import InputError
from bench.forms import Pacing

PACING = Pacing(steps_per_second=30, least_steps=10, most_steps=300, extra_steps=4)
USUAL = {option.name: option.default for option in PACING.options}


@pytest.mark.parametrize(
    ("characters", "options", "steps"),
    [(1, {}, 10), (45, {}, 94), (900, {}, 300), (45, {"eos": True}, 300), (45, {"steps": 12}, 12)],
)
def test_steps_follow_the_text_within_the_models_limits(characters, options, steps):
    assert PACING.steps("a" * characters, USUAL | options) == steps


def test_too_many_steps_are_refused():
    PACING.check(USUAL | {"steps": 300})
    with pytest.raises(InputError, match="ends at 300, which is 10 s"):
        PACING.check(USUAL | {"steps": 301})
