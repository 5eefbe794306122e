"""Has the model prepare as many sentences as the workload draws."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from bench._analysis.lists import counted
from bench._api.errors import BenchError, InputError
from bench._api.model import Sentence
from bench._corpus.corpus import sentence_id
from bench._plan.pool import Pool, Utterance
from bench._plan.setup import Setup
from bench._plan.size import QUICK
from bench._record.header import Plan
from bench._runner.measure.context import ReadyVariant
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.model_client import ModelClient
from bench._runner.prepare.sent_sentences import sent_earlier

_SPARE = 2
"""For each sentence that is needed. A draw passes over some, and looks for others of one length."""
_MOST_PASSED_OVER = 3000


@dataclass(frozen=True)
class Draw:
    plan: Plan = field(default_factory=Plan)
    utterances: Mapping[str, Utterance] = field(default_factory=dict)
    corpus_lengths: tuple[int, ...] = ()


def draw(
    variants: Sequence[ReadyVariant], model: ModelClient, setup: Setup, context: PreparationContext
) -> Draw:
    corpus, planner = setup.corpus, replace(setup.planner, is_contest=len(variants) > 1)
    reserved = _all_prepared(model, setup.reserved.sentences)
    prepare = model.prepare if planner.predicts_lengths else model.prepare_without_lengths
    wanted, budget = planner.asked_size(), context.workspace.budget
    texts = wanted.total * planner.texts_for_a_sentence
    least = QUICK.rounds * wanted.sentences if planner.has_open_rounds else texts
    until_s = budget.spent_s + budget.drawing_s

    def is_enough(ready: int) -> bool:
        return ready >= least and budget.spent_s > until_s

    # Generated text must be converted for a model, which is worth it only if it will be spoken.
    needed = texts if all(ready.variant.takes_text for ready in variants) else least
    pool = Pool(_new_text(variants, setup, needed, context), prepare, reserved, is_enough)
    usable = len(list(itertools.islice(pool, texts)))
    for note in pool.notes(corpus.name):
        context.note(note)
    size = planner.size(usable, corpus.name)
    if size != wanted and usable < least:
        context.note(f"{corpus.name} has {counted(usable, 'usable sentence')}, enough for {size}.")

    plan = planner.draw(pool, corpus, reserved, size)
    if not corpus.generate and len(corpus.sentences) < texts:
        plan = structs.replace(plan, is_short_of_text=True)
    prepared = {utterance.id: utterance for utterance in (*pool.ready, *reserved)}
    utterances = {name: prepared[name] for name in plan.sentence_ids()}
    changes = Counter(change for u in utterances.values() for change in u.prepared.changes)
    for change, count in changes.items():
        context.note(f"In {count:,} of the run's sentences, {change}.")
    labels = ", ".join(variant.label for variant in variants)
    context.observer.say(f"Plan: {planner.describe(plan, size, len(variants))} for {labels}")
    lengths = filter(None, (utterance.stock_length for utterance in pool.ready[:1000]))
    return Draw(plan, utterances, tuple(sorted(lengths)))


def _new_text(
    variants: Sequence[ReadyVariant], setup: Setup, needed: int, context: PreparationContext
) -> Sequence[Sentence]:
    """A corpus that can generate sentences makes up for those that it lacks, or that were sent."""
    corpus, planner, text = setup.corpus, setup.planner, setup.settings.text
    if not (corpus.generate and planner.draws_by_seed):
        return planner.order(corpus)
    lists = sent_earlier(variants, context.cache).values() if text.chose_its_seed else ()
    sent = {name for each in lists for name in each.read()}
    unsent = sum(sentence_id(sentence) not in sent for sentence in corpus.sentences)
    lacking = _SPARE * needed - unsent if unsent < needed else 0
    more = corpus.extended(len(corpus.sentences) + lacking, text.seed)
    return [sentence for sentence in planner.order(more) if sentence_id(sentence) not in sent]


def recall(plan: Plan, model: ModelClient, setup: Setup) -> Draw:
    """Prepare the sentences of a stored plan again."""
    most = len(setup.corpus.sentences) + _SPARE * len(plan.sentence_ids()) + _MOST_PASSED_OVER
    corpus = setup.corpus.extended(most, setup.settings.text.seed)
    by_id = {sentence_id(s): s for s in (*setup.reserved.sentences, *corpus.sentences)}
    if not set(plan.sentence_ids()) <= by_id.keys():
        raise InputError(
            f"{setup.corpus.name} no longer holds every sentence of that run.",
            "Name the original with --corpus, or start a new run.",
        )
    utterances = _all_prepared(model, [by_id[name] for name in plan.sentence_ids()])
    return Draw(plan, {utterance.id: utterance for utterance in utterances})


def _all_prepared(model: ModelClient, sentences: Sequence[Sentence]) -> list[Utterance]:
    results = model.prepare(sentences)
    if reasons := [result for result in results if isinstance(result, str)]:
        raise BenchError(f"The model refused a sentence that the run needs: {reasons[0]}.")
    return [result for result in results if not isinstance(result, str)]
