"""A search among variants: short rounds, of which the last confirm the winner."""

from collections.abc import Sequence

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._corpus.corpus import Corpus
from bench._plan.size import TUNING, Size
from bench._record.header import Plan
from bench._record.settings import Choice
from bench._registry import Registry
from bench._workloads.standard.plan import Planner
from bench._workloads.tune.settings import Tune


class TunePlanner(Planner):
    @property
    def has_open_rounds(self) -> bool:
        return True

    @property
    def has_long_rounds(self) -> bool:
        return False

    def check(self) -> None:
        if self.settings.workload_as(Tune).allow_same_words and not self.settings.checks.transcribe:
            raise InputError(
                "--allow-same-words needs the words to be checked.", "Add --transcribe."
            )

    def asked_size(self) -> Size:
        return Size(TUNING.rounds, self.settings.amount.sentences or TUNING.sentences)

    def default_choices(self, registry: Registry, threads: int) -> list[Choice]:
        proposed = registry.candidates(self.model, threads)
        stock = [Choice(backend=c.backend, options=dict(c.options)) for c in proposed if c.is_stock]
        others = [Choice(backend=c.backend, options=dict(c.options)) for c in proposed]
        choices: list[Choice] = []
        for choice in (*stock, *super().default_choices(registry, threads), *others):
            if choice not in choices and self._suits(choice, registry):
                choices.append(choice)
        return choices

    def order(self, corpus: Corpus) -> Sequence[Sentence]:
        """Memory peaks on the longest sentence, so under a limit that is met before any choice."""
        sentences = list(super().order(corpus))
        if self.settings.workload_as(Tune).max_memory_bytes:
            longest = max(sentences[: self.asked_size().total], key=lambda s: len(s.text))
            sentences.sort(key=lambda sentence: sentence is not longest)
        return sentences

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        return f"up to {size}, of which the last confirm the winner,"
