"""Which of the plugins' probes and scorers a run uses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bench._api.errors import InputError
from bench._api.measures import Measure
from bench._api.specs import ModelSpec, ProbeSpec, ScorerSpec
from bench._record.scenarios import COMPARED
from bench._registry import Registry
from bench._suggest import unknown


@dataclass(frozen=True)
class Instruments:
    probes: Sequence[ProbeSpec] = ()
    scorers: Sequence[ScorerSpec] = ()
    measures: tuple[Measure, ...] = ()
    """Theirs, and those of the model's own scorer."""


def choose_instruments(asked: Sequence[str], model: ModelSpec, registry: Registry) -> Instruments:
    known = [*registry.probes, *registry.scorers]
    if strange := set(asked) - set(known):
        raise unknown("probe or scorer", min(strange), known, " ".join(registry.problems))
    probes = [spec for spec in registry.probes.values() if spec.default or spec.name in asked]
    scorers = [spec for spec in registry.scorers.values() if spec.default or spec.name in asked]
    owners: list[ProbeSpec | ScorerSpec | ModelSpec] = [*probes, *scorers, model]
    measures = tuple(measure for owner in owners for measure in owner.measures)
    # A measure's comparison is listed among those of the scenarios, under its key.
    key, count = Counter([*COMPARED, *(measure.key for measure in measures)]).most_common(1)[0]
    if count > 1:
        raise InputError(f"The key `{key}` of a measure is taken.", "Its plugin must rename it.")
    return Instruments(probes, scorers, measures)
