"""Runs plugins' scorers on outputs that the runner has put on disk."""

from pathlib import Path
from pkgutil import resolve_name

from bench._api.measures import Scorer, Transcriber, Values, WordErrors
from bench._api.output import Fidelity, Output


class Scorers:
    _transcriber: Transcriber

    def __init__(self) -> None:
        self._made: dict[str, Scorer] = {}

    def grade(self, scorer: str, output: Path, reference: Path, noise: Path | None) -> Fidelity:
        """Call a model's own scorer."""
        found = resolve_name(scorer)(_load(output), _load(reference), noise and _load(noise))
        return Fidelity(found.grade, _floats(found.measures), found.deviations)

    def score(
        self, scorer: str, text: str, output: Path, reference: Path | None
    ) -> dict[str, float | None]:
        if scorer not in self._made:
            self._made[scorer] = resolve_name(scorer)()
        against = _load(reference) if reference else None
        return _floats(self._made[scorer].score(text, _load(output), against))

    def load_transcriber(self, scorer: str, model: str) -> None:
        self._transcriber = resolve_name(scorer)(model)

    def transcribe(self, text: str, wav: Path, language: str | None) -> WordErrors:
        from bench._worker.output_files import load_wav  # NumPy is the backend's to import.

        return self._transcriber.score(text, load_wav(wav), language)


def _floats(values: Values) -> dict[str, float | None]:
    """NumPy's and torch's scalars are not JSON data."""
    return {key: None if value is None else float(value) for key, value in values.items()}


def _load(path: Path) -> Output:
    from bench._worker.output_files import load_output  # NumPy is the backend's to import.

    return load_output(path)
