"""Speaks to the model, which does its heavy work in a process of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from bench._api.cache import Cache
from bench._api.errors import BenchError
from bench._api.model import Artifact, Prepared, Sentence, Weights
from bench._api.options import Options
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus, sentence_id
from bench._plan.pool import Utterance
from bench._plan.variants import Variant
from bench._runner.observer import Observer
from bench._runner.prepare.stopwatch import Stopwatch
from bench._runner.process.worker import Worker, WorkerFault


class ModelClient:
    def __init__(
        self, worker: Worker, spec: ModelSpec, observer: Observer, stopwatch: Stopwatch
    ) -> None:
        self._worker = worker
        self._spec = spec
        self._observer = observer
        self._stopwatch = stopwatch

    def open(self, options: Options, cache: Cache) -> Weights:
        model = self._spec.model
        found = self._ask("weights", "open", model=model, options=options, cache=str(cache.root))
        return msgspec.convert(found, Weights)

    def provide(self, variant: Variant) -> Artifact:
        """Raises a `WorkerFault` with the status "unavailable" if the form cannot be had."""
        if variant.takes_text:
            return Artifact()
        found = self._ask("files", "provide", form=variant.spec.form, options=variant.options)
        return Artifact(**found)

    def prepare(self, sentences: Sequence[Sentence]) -> list[Utterance | str]:
        results = self.prepare_without_lengths(sentences)
        inputs = [part for u in results if isinstance(u, Utterance) for part in u.prepared.parts]
        lengths = iter(self._ask("shapes", "output_lengths", inputs=inputs))

        def with_length(utterance: Utterance) -> Utterance:
            of_parts = [next(lengths) for _ in utterance.prepared.parts]
            return utterance if None in of_parts else replace(utterance, stock_length=sum(of_parts))

        return [result if isinstance(result, str) else with_length(result) for result in results]

    def prepare_without_lengths(self, sentences: Sequence[Sentence]) -> list[Utterance | str]:
        results = self._ask("text", "prepare", sentences=[vars(s) for s in sentences])
        return [
            found
            if isinstance(found, str)
            else Utterance(sentence_id(s), s, Prepared(**found["prepared"]), None, found["ms"])
            for s, found in zip(sentences, results, strict=True)
        ]

    def example(self, reserved: Corpus) -> Any:
        """Return a model input for an exporter to trace with."""
        (spoken,) = self.prepare(reserved.sentences[:1])
        if isinstance(spoken, str):
            raise BenchError(f"The model refused a sentence that the export needs: {spoken}.")
        return spoken.prepared.input

    def _ask(self, work: str, operation: str, **args: Any) -> Any:
        try:
            with self._stopwatch.timing(work):
                # No time limit: a download takes as long as it takes.
                reply = self._worker.call(f"model.{operation}", args, None, say=self._observer.say)
        except WorkerFault as fault:
            if fault.status == "unavailable":
                raise
            self._worker.close()
            raise BenchError(
                f"Preparing {self._spec.name} failed. {fault}",
                f"Its log ends:\n{self._worker.log_tail()}",
            ) from fault
        return reply.fields["result"]
