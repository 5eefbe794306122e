"""Each backend of each run as an entry, and which entries may stand in one table."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bench._analysis.latency import length_class
from bench._decide.populations import Identity, gpu_name, identity, processor_name
from bench._digest.digest import ENGINES, Digest, VariantDigest
from bench._judge.bars import why_not_listed
from bench._record.scenarios import AUDIBLE, COLD, FED, NOVEL, REPEAT, REVISIT
from bench.languages import primary

ELSEWHERE = "a running server, on unknown hardware"


class Work(NamedTuple):
    """What must be alike for two times to be compared."""

    model: str
    weights: str
    weights_sha256: str
    language: str
    text: str

    @classmethod
    def of(cls, run: Digest) -> "Work":
        text = run.corpus
        if not has_built_in_text(run) and run.measured and run.characters:
            sentences = sum(r[NOVEL].n for r in max((v.rounds for v in run.measured), key=len))
            text += f", {length_class(sum(run.characters) // sentences, run.language)} sentences"
        text += ", in conversation" * (run.is_conversation and text != "conversation")
        return cls(run.subject, run.weights.kind, run.weights.sha256, primary(run.language), text)


class Figures(NamedTuple):
    rtf: float | None
    repeat_rtf: float | None
    audible_ms: float | None
    start_ms: float | None
    memory_bytes: float | None


@dataclass(frozen=True)
class Entry:
    run: Digest
    variant: VariantDigest

    @property
    def is_on_gpu(self) -> bool:
        return self.variant.device_kind != "cpu"

    @property
    def hardware(self) -> str:
        device = self.variant.device
        if device and device.is_external:
            return ELSEWHERE
        return gpu_name(device) if device and self.is_on_gpu else processor_name(self.run.machine)

    @property
    def chip(self) -> str:
        """Its hardware, whatever share of that it was given."""
        return self.hardware if self.threads is None else self.run.machine.cpu

    @property
    def threads(self) -> int | None:
        return None if self.is_on_gpu or self.hardware == ELSEWHERE else self.variant.threads

    @cached_property
    def identity(self) -> Identity:
        return identity(self.variant)

    @cached_property
    def figures(self) -> Figures:
        variant, rounds = self.variant, self.variant.rounds
        again = REPEAT if any(REPEAT in round_ for round_ in rounds) else REVISIT
        # Only where both are of the same sentences does their ratio carry over to RTF.
        both = [r for r in rounds if again in r and r[again].n == r[NOVEL].n]
        repeat_rtf = None
        if both and variant.rtf and not self.run.replay:
            repeated, new = (sum(r[name].total_ms for r in both) for name in (again, NOVEL))
            repeat_rtf = variant.rtf * repeated / new
        starts = [t.total_ms / t.n for t in variant.tallies(COLD) if self.run.cache != "user"]
        return Figures(
            variant.rtf,
            repeat_rtf,
            variant.mean_ms(FED if self.run.is_conversation else AUDIBLE),
            statistics.median(starts) if starts else None,
            variant.memory.get("host") if not self.is_on_gpu else _on_gpu(variant.memory),
        )

    @property
    def rtf(self) -> float:
        """On new sentences. An entry without one is barred."""
        return self.variant.rtf or 0

    @property
    def cost(self) -> float:
        """What orders a table. A slow speaker has a low RTF, so engines go by time for a letter."""
        characters = sum(self.run.characters[: len(self.variant.rounds)])
        if self.run.subject != ENGINES or not characters:
            return self.rtf
        return sum(tally.total_ms for tally in self.variant.tallies(NOVEL)) / characters

    @property
    def why_barred(self) -> str | None:
        return why_not_listed(self.variant)


def has_built_in_text(run: Digest) -> bool:
    return run.corpus.isidentifier() and not run.has_own_text


def entries_of(runs: Iterable[Digest]) -> list[Entry]:
    return [Entry(run, v) for run in runs for v in run.variants if v.status != "unavailable"]


def _on_gpu(memory: dict[str, int]) -> int | None:
    return next((size for kind, size in memory.items() if kind != "host"), None)
