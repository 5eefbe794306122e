"""Asks a model about a whole corpus without making any audio: its inputs, or its lengths."""

import itertools
import json
from collections import Counter

from bench._analysis.lists import counted
from bench._analysis.shapes import Shapes, WarmUp, curve_points
from bench._api.errors import InputError
from bench._corpus.corpus import Corpus, load_corpus
from bench._plan.language import choose_text
from bench._plan.pool import Pool, spread_by_length
from bench._plan.variants import parse_options
from bench._record.settings import Settings
from bench._registry import Registry
from bench._runner.observer import Observer, Progress
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.model_client import ModelClient, open_model
from bench._runner.process.workspace import Workspace

_BATCH = 256
_MOST_WARM_UP_SENTENCES = 10_000


def frozen_lines(settings: Settings, registry: Registry, observer: Observer) -> list[str]:
    """Convert a corpus once, so that no other machine needs to.

    Return JSON Lines in its order, repeats included, so that a log stays one.
    """
    spec = registry.model(settings.model)
    options = parse_options(spec.options, settings.model_options, spec.name)
    text = choose_text(settings, spec, options, spec.corpus, registry)
    corpus = text.corpus
    for line in corpus.account():
        observer.say(line)
    lines: dict[str, str] = {}
    notes, methods = Counter[str](), set()
    observer.stage("Freezing")
    with (
        Workspace() as workspace,
        open_model(spec, options, text.language, PreparationContext(workspace, observer)) as model,
    ):
        for start in range(0, len(corpus.sentences), _BATCH):
            observer.progress(corpus.name, Progress(start / len(corpus.sentences)))
            for result in model.prepare_without_lengths(corpus.sentences[start : start + _BATCH]):
                if isinstance(result, str):
                    notes[f"left out, since {result}"] += 1
                    continue
                sentence, prepared = result.sentence, result.prepared
                if prepared.frozen is None:
                    raise InputError(
                        f"{spec.name} has nothing to freeze.", "Share the file itself."
                    )
                notes.update(prepared.changes)
                methods.add(prepared.method)
                key = prepared.frozen_as or spec.name
                frozen = sentence.frozen | {key: prepared.frozen}
                is_new = prepared.frozen != sentence.frozen.get(key)
                frozen_by = sentence.frozen_by | ({key: prepared.method} if is_new else {})
                entry = {"text": sentence.text, "frozen": frozen, "frozen_by": frozen_by}
                lines[sentence.text] = json.dumps(entry, ensure_ascii=False) + "\n"
    for note, count in notes.items():
        observer.say(f"{count:,} of {len(corpus.sentences):,}: {note}.")
    if not lines:
        raise InputError(f"{spec.name} can speak nothing in {corpus.name}.", "Check --language.")
    sentences = counted(len(lines), "sentence")
    observer.say(f"Froze {sentences} for {spec.name}, with {'+'.join(sorted(methods))}.")
    return [lines[sentence.text] for sentence in corpus.requests if sentence.text in lines]


def survey_shapes(
    settings: Settings, most: int, warm_up: str | None, registry: Registry, observer: Observer
) -> Shapes:
    spec = registry.model(settings.model)
    if spec.is_sampled:
        raise InputError(
            f"The shapes of `{spec.name}` are its steps', and do not follow a sentence's length.",
            "`bench run` counts them as `step_shapes`.",
        )
    options = parse_options(spec.options, settings.model_options, spec.name)
    text = choose_text(settings, spec, options, spec.corpus, registry)
    corpus = text.corpus
    warm = None if warm_up is None else load_corpus(warm_up, registry)
    if warm and len(warm.sentences) > _MOST_WARM_UP_SENTENCES:
        limit = f"{_MOST_WARM_UP_SENTENCES:,} sentences"
        raise InputError(f"The warm-up list is over {limit}.", "Give a shorter one.")

    for line in (*corpus.account(), *(warm.account() if warm else ())):
        observer.say(line)
    observer.stage("Predicting durations")
    with (
        Workspace() as workspace,
        open_model(spec, options, text.language, PreparationContext(workspace, observer)) as model,
    ):
        # The warm-up's own sentences would be repeats, and would flatter its coverage.
        lengths = _lengths(corpus.without(warm) if warm else corpus, most, model, observer)
        warm_lengths = _lengths(warm, _MOST_WARM_UP_SENTENCES, model, observer) if warm else []
    if len(lengths) < 2:
        raise InputError(
            f"{spec.name} gives a length for {len(lengths)} sentences of {corpus.name}"
            f"{' that are not in the warm-up list' if warm else ''}.",
            "It takes at least two, and a model that predicts its lengths.",
        )
    warmed = set(warm_lengths)
    coverage = sum(length in warmed for length in lengths) / len(lengths)
    return Shapes(
        weights=model.weights,
        model=spec.name,
        corpus=corpus.name,
        sentences=len(lengths),
        shapes=len(set(lengths)),
        curve=curve_points(lengths, warmed if warm else None),
        warm_up=WarmUp(warm.name, len(warm_lengths), len(warmed), coverage) if warm else None,
        lengths=sorted(lengths),
    )


def _lengths(corpus: Corpus, most: int, model: ModelClient, observer: Observer) -> list[int]:
    count, lengths = min(most, len(corpus.sentences)), []
    pool = Pool(spread_by_length(corpus.sentences, seed=0), model.prepare)
    for done, utterance in enumerate(itertools.islice(pool, most)):
        lengths.append(utterance.stock_length)
        if done % 16 == 0:
            observer.progress(corpus.name, Progress(done / count))
    for note in pool.notes(corpus.name):
        observer.say(note)
    return list(filter(None, lengths))
