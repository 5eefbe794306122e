"""Prepares a run of Kokoro: weights, voice, phonemes and files."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from bench import (
    Artifact,
    CachedFile,
    Model,
    ModelContext,
    Options,
    Prepared,
    Sentence,
    Unavailable,
    Unspeakable,
    Weights,
    file_sha256,
)
from bench.forms import STAGES, TORCH_MODULE
from bench.languages import ENGLISH, primary
from bench_kokoro import languages, voices, weights
from bench_kokoro.config import MAX_PHONEMES, SAMPLES_PER_FRAME, VOCABULARY, token_ids
from bench_kokoro.hub import COMMUNITY_GRAPHS
from bench_kokoro.lengths import Lengths
from bench_kokoro.parts import split_phonemes
from bench_kokoro.phonemes import Phonemizer
from bench_kokoro.text import speakable

_MOST_PHONEMES = 30_000
_NOT_THEIRS = (
    "It ran the community's file, which holds the published weights and not those of `--weights`. "
    "If they differ, set `export=true` or `file`."
)


class Kokoro(Model):
    def __init__(self, context: ModelContext) -> None:
        super().__init__(context)
        self._language = languages.spoken(context.language)
        self._voice = voices.load(context.options["voice"], context.say)
        self._checkpoint = weights.locate(context)
        self.lengths = Lengths(self._checkpoint, context.cache)

    def weights(self) -> Weights:
        source = self._checkpoint.source
        return Weights(
            kind="random" if self._checkpoint.is_random else "real",
            source=source,
            sha256=self._checkpoint.sha256,
            details={"voice": self._voice.name},
            notes=(f"The weights were {source}.",) if source.startswith("recovered") else (),
        )

    def prepare(self, sentence: Sentence) -> Prepared:
        key = languages.frozen_key(self._language)
        phonemes, method, changes = sentence.frozen.get(key), "frozen", list[str]()
        if phonemes is None:
            is_english = primary(self._language) == ENGLISH
            text, changes = speakable(sentence.text) if is_english else (sentence.text, [])
            if any(other.partition("/")[0] == "kokoro" for other in sentence.frozen):
                changes.append(
                    f"phonemes frozen for another --language were made anew for `{self._language}`"
                )
            phonemes, method = self._phonemize(text), self._phonemizer.name
        if len(phonemes) > _MOST_PHONEMES:
            raise Unspeakable(
                f"it has over {_MOST_PHONEMES:,} phonemes, some half an hour of speech"
            )
        # KModel drops unknown symbols itself; doing it here gives every form the same input.
        known = "".join(symbol for symbol in phonemes if symbol in VOCABULARY)
        if known != phonemes.replace("¿", "").replace("¡", ""):
            changes.append("phonemes that Kokoro does not know were dropped")
        parts = [part for part in split_phonemes(known) if any(map(str.isalpha, part))]
        if not parts:
            raise Unspeakable("it has nothing to pronounce")
        if len(parts) > 1:
            changes.append(f"over {MAX_PHONEMES} phonemes were spoken in parts, and timed whole")
        first, *others = ({"phonemes": p, "style": self._voice.style(len(p))} for p in parts)
        length = sum(len(token_ids(part)) for part in parts)
        return Prepared(
            first, length, method, others, frozen=phonemes, changes=changes, frozen_as=key
        )

    def output_lengths(self, inputs: Sequence[Any]) -> list[int]:
        return [frames * SAMPLES_PER_FRAME for frames in self.lengths.frames(inputs)]

    def provide(self, form: str, backend_options: Options) -> Artifact:
        if form in (TORCH_MODULE, STAGES):
            return Artifact({"checkpoint": str(self._checkpoint.path)})
        return self._graph(backend_options.get("file"), backend_options.get("precision") or "fp32")

    def _graph(self, chosen: str | None, precision: str) -> Artifact:
        if self._checkpoint.is_random:
            raise Unavailable(
                "No ONNX file holds the random weights.",
                "Leave out `--weights random`, or add `export=true`.",
            )
        if chosen:
            if not (path := Path(chosen)).is_file():
                raise Unavailable(f"There is no file {chosen}.", "Correct the `file` option.")
            return _as_graph(CachedFile(path, file_sha256(path)), source=path.name)
        if (own := self._checkpoint.graph) and precision == "fp32":
            return _as_graph(own, source=own.path.name)
        published = COMMUNITY_GRAPHS[precision]
        caveat = {"caveat": _NOT_THEIRS} if self.context.options["weights"] else {}
        return _as_graph(published.fetch(self.context.say), source=str(published), **caveat)

    def _phonemize(self, text: str) -> str:
        phonemizer = self._phonemizer
        try:
            return phonemizer(text)
        except Exception as error:  # One odd line, such as a huge number, must not end a run.
            raise Unspeakable(f"{phonemizer.name} raised {type(error).__name__}") from error

    @cached_property
    def _phonemizer(self) -> Phonemizer:
        return Phonemizer(self._language)


def _as_graph(file: CachedFile, **details: str) -> Artifact:
    return Artifact({"graph": str(file.path)}, details | {"sha256": file.sha256})
