"""Has a model convert a whole corpus once, so that no other machine needs to."""

import json
from collections import Counter

from bench._api.errors import InputError
from bench._plan.language import choose_text
from bench._plan.variants import parse_options
from bench._record.settings import Settings
from bench._registry import Registry
from bench._runner.observer import Observer
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.model_client import open_model
from bench._runner.process.workspace import Workspace

_BATCH = 256


def frozen_lines(settings: Settings, registry: Registry, observer: Observer) -> list[str]:
    """Return JSON Lines in the corpus's order, repeats included, so that a log stays one."""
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
            observer.progress(corpus.name, start / len(corpus.sentences), None)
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
    observer.say(f"Froze {len(lines):,} for {spec.name} ({'+'.join(sorted(methods))}).")
    return [lines[sentence.text] for sentence in corpus.requests if sentence.text in lines]
