"""Rounds of new sentences, each in every scenario. Other workloads override what differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from bench._api.model import Sentence
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus
from bench._plan.draw import Drawn, draw_plan
from bench._plan.pool import Pool, Utterance, spread_by_length
from bench._plan.size import Size, fit_corpus
from bench._plan.turns import Turn, main_turns
from bench._record.header import Choice, Plan, Settings
from bench._record.scenarios import BASIC, COLD, NOVEL, SEEN_SHAPE, SWITCHES, TABLE
from bench._registry import Registry
from bench._suggest import unknown


@dataclass(frozen=True)
class Workload:
    settings: Settings
    model: ModelSpec

    predicts_lengths: ClassVar[bool] = True
    draws_by_seed: ClassVar[bool] = True
    why_one_at_a_time: ClassVar[str | None] = None
    """Set if the variants never wait side by side."""
    why_not_resumed: ClassVar[str | None] = None
    listed_chunks: ClassVar[int] = 32
    """How many go into `Sample.chunks_ms`."""

    @property
    def time_limit_s(self) -> float | None:
        """The time that the variants share for their requests."""
        return None

    def default_choices(self, registry: Registry, threads: int) -> list[Choice]:
        usual = (b for b in registry.backends_for(self.model) if b.default)
        return [Choice(backend=b.name) for b in usual if b.quick or not self.settings.quick]

    def default_corpus(self) -> str:
        return self.model.quick_corpus if self.settings.quick else self.model.corpus

    def adapted(self, corpus: Corpus) -> Corpus:
        return corpus

    def scenarios(self) -> tuple[str, ...]:
        # A step decoder's shapes do not follow the length of its output.
        usual = tuple(name for name in SWITCHES if name != SEEN_SHAPE or not self.model.is_sampled)
        asked = self.settings.scenarios or (BASIC if self.settings.quick else usual)
        if self.settings.shape_cache_s:  # Its size is of no use without the cost of a seen shape.
            asked = (*asked, SEEN_SHAPE)
        if strange := set(asked) - {COLD, *SWITCHES}:
            raise unknown("scenario", min(strange), (COLD, *SWITCHES))
        needed = (NOVEL, *(name for each in TABLE if each.switch in asked for name in each.needs))
        return tuple(name for name in SWITCHES if name in (*asked, *needed))

    def order(self, corpus: Corpus) -> Sequence[Sentence]:
        return spread_by_length(corpus.sentences, self.settings.seed)

    def size(self, wanted: Size, usable: int, corpus: Corpus) -> Size:
        return fit_corpus(self.settings, usable, corpus.name, wanted)

    def draw(self, pool: Pool, corpus: Corpus, reserved: Sequence[Utterance], size: Size) -> Drawn:
        return draw_plan(pool, reserved, size, self.settings, self.model.search_limit)

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        """Complete the line "Plan: … for cpu, onnx"."""
        if plan.stopping:
            return f"up to {size}, until the results are clear or the time is up,"
        return str(size)

    def turns(self, plan: Plan) -> list[list[Turn]]:
        """Return, for each round, what its first process of each variant does."""
        return [main_turns(round_, self.settings.scenarios or ()) for round_ in plan.rounds]


WORKLOAD = Workload
