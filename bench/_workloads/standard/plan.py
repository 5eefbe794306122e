"""Rounds of new sentences, each in every scenario. Other workloads override what differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from msgspec.structs import replace

from bench._api.errors import InputError
from bench._api.model import Sentence
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus
from bench._plan.pool import Pool, Utterance, spread_by_length
from bench._plan.size import BLOCK, QUICK, Size, usual_size
from bench._plan.turns import Turn, main_turns
from bench._plan.variants import resolve
from bench._record.header import Plan, StoppingRule
from bench._record.scenarios import BASIC, COLD, NOVEL, REVISIT, SEEN_SHAPE, SWITCHES
from bench._record.settings import Choice, Settings
from bench._registry import Registry
from bench._suggest import unknown
from bench._workloads.standard.draw import draw_plan

_MOST_ROUNDS = 30
_BUDGET_FOR_A_SENTENCE_S = 150
"""A short budget gets short rounds, since more rounds are what narrows an interval."""
_FEWEST_IN_BLOCKS, _MOST_IN_BLOCKS, _BUDGET_FOR_ONE_IN_A_BLOCK_S = 160, 1500, 2
_IN_BLOCKS = StoppingRule(early_share=0.3, looks_at_once=True)
"""A large difference needs little of the share, so more is kept for a small one at the deadline."""


@dataclass(frozen=True)
class Planner:
    settings: Settings
    model: ModelSpec
    is_contest: bool = False
    """Whether several variants are known to be able to run."""

    predicts_lengths: ClassVar[bool] = True
    draws_by_seed: ClassVar[bool] = True
    texts_for_a_sentence: ClassVar[int] = 1
    """How many texts it draws for each one that `--sentences` counts."""
    why_one_at_a_time: ClassVar[str | None] = None
    """Set if the variants never wait side by side."""
    why_not_resumed: ClassVar[str | None] = None

    @property
    def time_limit_s(self) -> float | None:
        """The time that the variants share for their requests."""
        return None

    @property
    def has_open_rounds(self) -> bool:
        """Whether the stopping rule says how many rounds there are."""
        amount = self.settings.amount
        is_counted = amount.processes or (amount.sentences and not amount.budget_s)
        return bool(amount.deadline_s and not amount.shape_cache_s and not is_counted)

    @property
    def has_long_rounds(self) -> bool:
        """A lone variant keeps equal rounds, which `bench compare` can match with another run's."""
        return self.has_open_rounds and self.is_contest and not self.settings.amount.sentences

    def default_choices(self, registry: Registry, threads: int) -> list[Choice]:
        usual = (b for b in registry.backends_for(self.model) if b.default)
        plain = [Choice(backend=b.name) for b in usual if b.quick or not self.settings.amount.quick]
        proposed = (c for c in registry.candidates(self.model, threads) if c.default)
        tuned = (Choice(backend=c.backend, options=dict(c.options)) for c in proposed)
        return [*plain, *(choice for choice in tuned if self._suits(choice, registry))]

    def check(self) -> None:
        """Raise `InputError` if the workload's own settings do not go with the others."""

    def default_corpus(self) -> str:
        return self.model.quick_corpus if self.settings.amount.quick else self.model.corpus

    def adapted(self, corpus: Corpus) -> Corpus:
        return corpus

    def scenarios(self) -> tuple[str, ...]:
        # A step decoder's shapes do not follow the length of its output.
        usual = tuple(name for name in SWITCHES if name != SEEN_SHAPE or not self.model.is_sampled)
        asked = self.settings.amount.scenarios or (BASIC if self.settings.amount.quick else usual)
        # A cache's size is of no use without the cost of a seen shape.
        if self.settings.amount.shape_cache_s:
            asked = (*asked, SEEN_SHAPE)
        if strange := set(asked) - {COLD, *SWITCHES}:
            raise unknown("scenario", min(strange), (COLD, *SWITCHES))
        # A seen shape is priced against a revisit.
        needed = (NOVEL, REVISIT) if SEEN_SHAPE in asked else (NOVEL,)
        return tuple(name for name in SWITCHES if name in (*asked, *needed))

    def order(self, corpus: Corpus) -> Sequence[Sentence]:
        """Written sentences come first, since they need no preparation."""
        written = [s for s in corpus.sentences if s.text not in corpus.generated]
        generated = (s for s in corpus.sentences if s.text in corpus.generated)
        return [*spread_by_length(written, self.settings.text.seed), *generated]

    def asked_size(self) -> Size:
        """With open rounds, this is the most that the run may take."""
        amount, usual = self.settings.amount, usual_size(self.settings)
        if self.has_open_rounds:
            affordable = max(
                QUICK.sentences, int((amount.deadline_s or 0) / _BUDGET_FOR_A_SENTENCE_S)
            )
            sentences = amount.sentences or min(usual.sentences, affordable)
            if not self.has_long_rounds:
                return Size(_MOST_ROUNDS, sentences)
            in_all = int((amount.deadline_s or 0) / _BUDGET_FOR_ONE_IN_A_BLOCK_S)
            blocks = min(max(in_all, _FEWEST_IN_BLOCKS), _MOST_IN_BLOCKS) // BLOCK
            return Size(blocks, BLOCK)
        return Size(amount.processes or usual.rounds, amount.sentences or usual.sentences)

    def size(self, usable: int, corpus: str) -> Size:
        """Shrink whichever count the user left open until no sentence is needed twice."""
        amount, size = self.settings.amount, self.asked_size()
        texts, usable = usable, usable // self.texts_for_a_sentence
        if size.total > usable and self.has_open_rounds:
            size = Size(max(QUICK.rounds, usable // size.sentences), size.sentences)
        if size.total > usable and not amount.sentences:
            size = Size(size.rounds, max(1, usable // size.rounds))
        if size.total > usable and not amount.processes:
            size = Size(max(1, usable // size.sentences), size.sentences)
        if size.total > usable:
            raise InputError(
                f"Each round needs new text: {size} take {size.total * self.texts_for_a_sentence}, "
                f"and {corpus} has {texts} that can be used.",
                "Lower --sentences or --processes, or use a larger corpus.",
            )
        return size

    def draw(self, pool: Pool, corpus: Corpus, reserved: Sequence[Utterance], size: Size) -> Plan:
        plan = draw_plan(
            pool,
            reserved,
            size,
            self.settings,
            self.model.search_limit,
            in_blocks=self.has_long_rounds,
        )
        rule = _IN_BLOCKS if self.has_long_rounds else StoppingRule()
        return replace(plan, stopping=rule if self.has_open_rounds else None)

    def describe(self, plan: Plan, size: Size, variants: int) -> str:
        """Complete the line "Plan: … for cpu, onnx"."""
        if plan.stopping:
            most = f"{size.total} sentences" if plan.has_long_rounds else size
            return f"up to {most}, until the results are clear or the time is up,"
        return str(size)

    def turns(self, plan: Plan) -> list[list[Turn]]:
        """Return, for each round, what its first process of each variant does."""
        return [main_turns(round_, self.settings.amount.scenarios or ()) for round_ in plan.rounds]

    def _suits(self, choice: Choice, registry: Registry) -> bool:
        try:
            return not resolve(choice, choice.backend, registry, 1, self.model).takes_text
        except InputError:
            return False
