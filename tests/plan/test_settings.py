"""Settings are grouped by role, and stored by flat keys."""

from collections import Counter

import pytest
from msgspec.structs import fields

from bench._record.data import flattened
from bench._record.settings import WORKLOADS, Settings


@pytest.mark.parametrize("kind", WORKLOADS)
def test_a_workload_is_chosen_by_its_mark_and_survives_a_change(kind):
    settings = Settings.of(**{kind.mark: True}, seed=3).changed(threads=2)
    assert type(settings.workload) is kind
    assert (settings.text.seed, settings.workers.threads) == (3, 2)
    assert settings.flat().keys() == Settings().flat().keys()


def test_a_key_has_one_meaning():
    own = {(f.name, f.type, f.default) for kind in WORKLOADS for f in fields(kind)}
    keys = Counter([*flattened(Settings()), *(name for name, *_ in own)])
    assert max(keys.values()) == 1


def test_a_mistyped_key_is_refused():
    with pytest.raises(TypeError, match="thread"):
        Settings().changed(thread=2)


@pytest.mark.parametrize("kind", WORKLOADS)
def test_each_part_that_a_workload_names_extends_the_standard_one(kind):
    own, usual = Settings.of(**{kind.mark: True}).workload, Settings().workload
    assert issubclass(own.planner(), usual.planner())
    for part in ("player", "analysis", "judge", "presentation"):
        assert isinstance(getattr(own, part)(), type(getattr(usual, part)()))
