"""Which of the plugins' probes and scorers a run uses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench._api.errors import InputError
from bench._api.measures import Measure
from bench._api.specs import ModelSpec, ProbeSpec, ScorerSpec
from bench._plan.flags import DEFAULT_TRANSCRIBER
from bench._record.scenarios import COMPARED, HEARD
from bench._record.settings import Checks
from bench._registry import Registry
from bench._suggest import unknown
from bench.languages import primary


@dataclass(frozen=True)
class Transcription:
    scorer: str
    model: str
    """A name on the hub, or a folder."""
    language: str | None = None
    """In place of the record's."""


@dataclass(frozen=True)
class Instruments:
    probes: Sequence[ProbeSpec] = ()
    scorers: Sequence[ScorerSpec] = ()
    measures: tuple[Measure, ...] = ()
    """Theirs, and those of the model's own scorer."""
    transcriber: Transcription | None = None

    def require_language(self, language: str | None) -> None:
        for spec in self.scorers:
            if spec.languages and not (language and primary(language) in spec.languages):
                known = f"`{spec.name}` knows only {', '.join(f'`{k}`' for k in spec.languages)}"
                if language:
                    raise InputError(f"{known}, not `{language}`.", "Leave it out of --measures.")
                raise InputError(f"{known}.", "Name the language of your text with --language.")


def public_model(model: str) -> str:
    """A record names a folder by its last part alone."""
    return Path(model).resolve().name if Path(model).is_dir() else model


def choose_transcriber(model: str, asked: Sequence[str], registry: Registry) -> Transcription:
    offered = (spec for spec in registry.scorers.values() if spec.default_model)
    if not (spec := min(offered, key=lambda spec: spec.name not in asked, default=None)):
        raise InputError(
            "No plugin transcribes.", " ".join(registry.problems) or "Reinstall bench."
        )
    if model == DEFAULT_TRANSCRIBER:
        return Transcription(spec.scorer, str(spec.default_model))
    return Transcription(
        spec.scorer, str(Path(model).absolute()) if Path(model).is_dir() else model
    )


def choose_instruments(checks: Checks, model: ModelSpec, registry: Registry) -> Instruments:
    asked, known = checks.measures, [*registry.probes, *registry.scorers]
    if strange := set(asked) - set(known):
        raise unknown("probe or scorer", min(strange), known, " ".join(registry.problems))
    probes = [spec for spec in registry.probes.values() if spec.default or spec.name in asked]
    of_numbers = (spec for spec in registry.scorers.values() if not spec.default_model)
    scorers = [spec for spec in of_numbers if spec.default or spec.name in asked]
    owners: list[ProbeSpec | ScorerSpec | ModelSpec] = [*probes, *scorers, model]
    measures = tuple(measure for owner in owners for measure in owner.measures)
    # A measure's comparison is listed among those of the scenarios, under its key.
    keys = Counter([*COMPARED, *HEARD, *(measure.key for measure in measures)])
    ((key, count),) = keys.most_common(1)
    if count > 1:
        raise InputError(f"The key `{key}` of a measure is taken.", "Its plugin must rename it.")
    words = choose_transcriber(checks.transcribe, asked, registry) if checks.transcribe else None
    return Instruments(probes, scorers, measures, words)
