"""Speaks to the model, which does its heavy work in a process of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from bench._api.errors import BenchError
from bench._api.model import Artifact, Sentence
from bench._api.options import Options
from bench._api.specs import ModelSpec
from bench._corpus.corpus import Corpus, sentence_id
from bench._plan.pool import Utterance
from bench._plan.variants import Variant
from bench._runner.prepare.context import PreparationContext
from bench._runner.process.faults import WorkerFault
from bench._runner.process.worker import Caller, Worker
from bench._worker.preparing import Preparer
from bench.forms import TEXT


@contextmanager
def open_model(
    spec: ModelSpec, options: Options, language: str | None, context: PreparationContext
) -> Iterator["ModelClient"]:
    with context.workspace.preparer(spec) as worker:
        yield ModelClient(worker, spec, options, language, context)


class ModelClient:
    def __init__(
        self,
        worker: Worker,
        spec: ModelSpec,
        options: Options,
        language: str | None,
        context: PreparationContext,
    ) -> None:
        self._spec = spec
        self._timing = context.timing
        # No time limit: a download takes as long as it takes.
        self._call = Caller(worker, None, say=context.observer.say)
        with self._doing("weights"):
            self.weights = self._call(
                Preparer.open, spec.model, options, context.cache.root, language
            )

    def provide(self, variant: Variant) -> Artifact:
        """Raises a `WorkerFault` with the status "unavailable" if the form cannot be had."""
        if variant.spec.form == TEXT:
            return Artifact()
        with self._doing("files"):
            return self._call(Preparer.provide, variant.spec.form, variant.options)

    def prepare(self, sentences: Sequence[Sentence]) -> list[Utterance | str]:
        results = self.prepare_without_lengths(sentences)
        inputs = [part for u in results if isinstance(u, Utterance) for part in u.prepared.parts]
        with self._doing("shapes"):
            lengths = iter(self._call(Preparer.output_lengths, inputs))

        def with_length(utterance: Utterance) -> Utterance:
            of_parts = [next(lengths) for _ in utterance.prepared.parts]
            total = None if None in of_parts else sum(filter(None, of_parts))
            return replace(utterance, stock_length=total)

        return [result if isinstance(result, str) else with_length(result) for result in results]

    def prepare_without_lengths(self, sentences: Sequence[Sentence]) -> list[Utterance | str]:
        with self._doing("text"):
            results = self._call(Preparer.prepare, list(sentences))
        return [
            found
            if isinstance(found, str)
            else Utterance(sentence_id(s), s, found.prepared, None, found.ms)
            for s, found in zip(sentences, results, strict=True)
        ]

    def example(self, reserved: Corpus) -> Any:
        """Return a model input for an exporter to trace with."""
        (spoken,) = self.prepare(reserved.sentences[:1])
        if isinstance(spoken, str):
            raise BenchError(f"The model refused a sentence that the export needs: {spoken}.")
        return spoken.prepared.input

    @contextmanager
    def _doing(self, work: str) -> Iterator[None]:
        try:
            with self._timing(work):
                yield
        except WorkerFault as fault:
            if fault.status == "unavailable":
                raise
            self._call.worker.close()
            raise BenchError(
                f"Preparing {self._spec.name} failed. {fault}",
                f"Its log ends:\n{self._call.worker.log_tail()}",
            ) from fault
