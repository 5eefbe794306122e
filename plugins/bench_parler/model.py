"""Prepares a run of Parler-TTS: its files, and the tokens of the text and of the voice."""

import zlib
from collections.abc import Sequence
from typing import Any

from bench import (
    Artifact,
    InputError,
    Model,
    ModelContext,
    Options,
    Prepared,
    Sentence,
    Unspeakable,
    Weights,
)
from bench_parler import files
from bench_parler.limits import (
    CODEBOOKS,
    LEAST_STEPS,
    MOST_PROMPT_TOKENS,
    MOST_STEPS,
    PACING,
    SAMPLES_PER_STEP,
    VOCABULARY,
)

_CHARACTERS_PER_TOKEN = 4


class Parler(Model):
    def __init__(self, context: ModelContext) -> None:
        super().__init__(context)
        options = context.options
        PACING.check(options)
        if options["size"] != "real" and options["weights"] != "random":
            raise InputError("Only random weights have a `size`.", "Add `--weights random`.")
        self._files = files.locate(context)

    def weights(self) -> Weights:
        options, is_random = self.context.options, self._files.tokenizer is None
        caveats = ["Tokens/s counts steps of nine codes each, over a time that includes the codec."]
        caveats.append(PACING.caveat(options))
        if is_random:
            caveats.append("Hashes of the text stand in for its tokens, and the audio is noise.")
        if options["size"] != "real":
            caveats.append("The model is shrunk to 2 layers of width 64, but for its codec.")
        return Weights(
            kind="random" if is_random else "real",
            source=self._files.source,
            sha256=self._files.weights.sha256,
            details={
                "description": f"{len(self._tokens(options['description']))} tokens",
                "steps": str(options["steps"] or "by text"),
                "eos": str(options["eos"]).lower(),
            },
            caveats=tuple(caveats),
        )

    def prepare(self, sentence: Sentence) -> Prepared:
        options = self.context.options
        if not any(map(str.isalnum, sentence.text)):
            raise Unspeakable("it has nothing to pronounce")
        if len(prompt := self._tokens(sentence.text)) > MOST_PROMPT_TOKENS:
            raise Unspeakable(f"it has over {MOST_PROMPT_TOKENS} tokens, more than fit in 30 s")
        model_input = {
            "prompt": prompt,
            "description": self._tokens(options["description"]),
            "steps": PACING.steps(sentence.text, options),
            "eos": options["eos"],
        }
        return Prepared(model_input, len(prompt))

    def output_lengths(self, inputs: Sequence[Any]) -> list[int | None]:
        """The last codebook lags the first by eight steps, which make no audio."""
        lengths = ((each["steps"] - (CODEBOOKS - 1)) * SAMPLES_PER_STEP for each in inputs)
        return [None if self.context.options["eos"] else length for length in lengths]

    def provide(self, form: str, backend_options: Options) -> Artifact:
        cache, stream = backend_options["cache"], backend_options["stream"]
        mask = backend_options["mask"] or ("fixed" if cache == "static" else "growing")
        if (cache, mask) == ("growing", "fixed"):
            raise InputError("A fixed mask needs a static cache.", "Leave out `mask=fixed`.")
        if 0 < stream < LEAST_STEPS:
            raise InputError(f"A chunk takes at least {LEAST_STEPS} steps.", "Raise `stream`.")
        slots = MOST_PROMPT_TOKENS + (self.context.options["steps"] or MOST_STEPS)
        chosen = {"attention": backend_options["attention"], "cache": cache, "mask": mask}
        return Artifact(
            {"weights": str(self._files.weights.path), "config": str(self._files.config)},
            chosen | {"stream": str(stream), "slots": str(slots)},
        )

    def _tokens(self, text: str) -> list[int]:
        if tokenizer := self._files.tokenizer:
            return list(tokenizer.encode(text).ids)
        starts = range(0, len(text), _CHARACTERS_PER_TOKEN)
        pieces = (text[start : start + _CHARACTERS_PER_TOKEN] for start in starts)
        return [zlib.crc32(piece.encode()) % VOCABULARY for piece in pieces]
