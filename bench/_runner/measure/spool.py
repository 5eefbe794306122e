"""Outputs wait on disk until their round is over, so an interrupted one is scored on resuming."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench._record.file_names import audio_name
from bench._record.header import Header
from bench._record.scenarios import AGAIN, COLD, COMPARED, FIRST, NOVEL, WARM_UP

KEPT = (*(name for name in COMPARED if name != COLD), FIRST, WARM_UP, AGAIN)
KEPT_IN_A_ROUND = 50
_MOST_IN_A_ROUND = 400
"""Sentences for each variant, and for all together. A sentence takes about 1 MiB of disk."""

Outputs = dict[tuple[str, str], Path]
"""Of one sentence, by label and scenario, in the order of both."""


class Spool:
    def __init__(self, header: Header, folder: Path) -> None:
        self._header = header
        self._folder = folder
        plan = header.plan
        self.chosen = set(plan.scored)
        """These have a reference, or a second rendering, made for them."""
        self.kept = set(plan.scored)
        count = min(KEPT_IN_A_ROUND, _MOST_IN_A_ROUND // len(header.variants))
        for round_ in plan.rounds if plan.scored else ():
            twins = (twin.sentence for twin in round_.twins[:count])
            self.kept.update(plan.reserved, round_.novel[:count], twins)
            self.kept.update(filter(None, [round_.restart_unseen]))

    def path(self, label: str, scenario: str, sentence: str) -> Path:
        name = audio_name(self._header, sentence, label)
        prefix = "" if scenario == NOVEL else f"{scenario}-"
        return (self._folder / f"{prefix}{name}").with_suffix(".npz")

    def outputs(self, sentence: str) -> Outputs:
        return {
            (variant.label, scenario): path
            for variant in self._header.variants
            for scenario in KEPT
            if (path := self.path(variant.label, scenario, sentence)).exists()
        }


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield where to write it, so that an interrupted run finds all of the file or none."""
    yield (partial := path.with_suffix(".partial"))
    partial.replace(path)
