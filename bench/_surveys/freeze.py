"""Has a model convert a whole corpus once, so that no other machine needs to."""

import json
from collections import Counter
from collections.abc import Mapping

from bench._api.errors import InputError
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus
from bench._plan.variants import parse_options
from bench._runner.observer import Observer
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.model_client import open_model
from bench._runner.process.workspace import Workspace

_BATCH = 256


def frozen_lines(
    corpus: Corpus, spec: ModelSpec, typed_options: Mapping[str, str], observer: Observer
) -> list[str]:
    """Return JSON Lines in the corpus's order, repeats included, so that a log stays one."""
    options = parse_options(spec.options, typed_options, spec.name)
    lines: dict[str, str] = {}
    notes, methods = Counter[str](), set()
    observer.stage("Freezing")
    with (
        Workspace() as workspace,
        open_model(spec, options, PreparationContext(workspace, observer)) as model,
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
                frozen = sentence.frozen | {spec.name: prepared.frozen}
                is_new = prepared.frozen != sentence.frozen.get(spec.name)
                frozen_by = sentence.frozen_by | ({spec.name: prepared.method} if is_new else {})
                entry = {"text": sentence.text, "frozen": frozen, "frozen_by": frozen_by}
                lines[sentence.text] = json.dumps(entry, ensure_ascii=False) + "\n"
    for note, count in notes.items():
        observer.say(f"{count:,} of {len(corpus.sentences):,}: {note}.")
    if not lines:
        raise InputError(f"{spec.name} can speak nothing in {corpus.name}.", "Give English text.")
    observer.say(f"Froze {len(lines):,} for {spec.name} ({'+'.join(sorted(methods))}).")
    return [lines[sentence.text] for sentence in corpus.requests if sentence.text in lines]
