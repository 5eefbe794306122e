"""What runs when no backends are named."""

import pytest

from bench._plan.setup import set_up
from bench._record.settings import Settings
from bench._registry import Registry


@pytest.mark.parametrize(("model", "is_listed"), [("kokoro", True), ("piper", False)])
def test_the_fastest_faithful_backend_joins_where_the_model_has_it(model, is_listed):
    setup = set_up(Settings.of(model=model, quick=True), Registry.discover())
    assert ("cpu[shapes=exact]" in [variant.label for variant in setup.variants]) == is_listed
