"""Prepares a run of GPT-SoVITS: its checkpoint, and inputs of a realistic size."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench import (
    Artifact,
    CachedFile,
    HubFile,
    InputError,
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
from bench_gpt_sovits import checkpoint
from bench_gpt_sovits.limits import CACHE_SLOTS, MOST_STEPS, PACING, TOKENS_PER_SECOND

_PUBLISHED = HubFile("lj1995/GPT-SoVITS", "s1v3.ckpt")
_SAMPLING = ("eos", "top_k", "top_p", "temperature", "repetition_penalty")
_PROMPT_SECONDS = 5
_PROMPT_PHONEMES = 60
_PROMPT_TOKENS = _PROMPT_SECONDS * TOKENS_PER_SECOND
_MOST_PHONEMES = CACHE_SLOTS - MOST_STEPS - _PROMPT_TOKENS - _PROMPT_PHONEMES

_STAGE = (
    "This is the semantic stage alone, which makes tokens and no audio. Seeded tokens stand in "
    f"for a voice prompt of {_PROMPT_SECONDS} s, letters for phonemes, and zeros for the text "
    "features, as upstream has them for English."
)


class GptSovits(Model):
    def __init__(self, context: ModelContext) -> None:
        super().__init__(context)
        options = context.options
        PACING.check(options)
        if options["top_p"] > 1:
            raise InputError("`top_p` ends at 1.", "Lower it.")
        if options["size"] != "real" and options["weights"] != "random":
            raise InputError("Only random weights have a `size`.", "Add `--weights random`.")
        self._source, self._file = self._locate(options["weights"])
        self._sizes, _ = checkpoint.read(self._file.path)

    def weights(self) -> Weights:
        options, sizes = self.context.options, self._sizes
        caveats = [_STAGE, PACING.caveat(options)]
        if options["size"] != "real":
            caveats.append(f"The model is shrunk to {sizes.layers} layers of width {sizes.width}.")
        details = {"layers": sizes.layers, "steps": options["steps"] or "by text"}
        details |= {name: options[name] for name in _SAMPLING}
        return Weights(
            kind="random" if options["weights"] == "random" else "real",
            source=self._source,
            sha256=self._file.sha256,
            details={name: str(value).lower() for name, value in details.items()},
            caveats=tuple(caveats),
        )

    def prepare(self, sentence: Sentence) -> Prepared:
        options, sizes = self.context.options, self._sizes
        if not any(map(str.isalnum, sentence.text)):
            raise Unspeakable("it has nothing to pronounce")
        letters = "".join(sentence.text.split())
        if len(letters) > _MOST_PHONEMES:
            raise Unspeakable(f"it has over {_MOST_PHONEMES} letters, too many for the cache")
        voice = random.Random(0)
        phonemes = [voice.randrange(sizes.phonemes) for _ in range(_PROMPT_PHONEMES)]
        model_input = {
            "phonemes": phonemes + [ord(letter) % sizes.phonemes for letter in letters],
            "prompt": [voice.randrange(sizes.end_token) for _ in range(_PROMPT_TOKENS)],
            "steps": PACING.steps(sentence.text, options),
            "sampling": {name: options[name] for name in _SAMPLING},
        }
        return Prepared(model_input, len(letters))

    def output_lengths(self, inputs: Sequence[Any]) -> list[int | None]:
        return [None if self.context.options["eos"] else each["steps"] for each in inputs]

    def provide(self, form: str, backend_options: Options) -> Artifact:
        if backend_options["cache"] == "growing" and not backend_options["mask"]:
            raise InputError("A growing cache has no unused slots.", "Leave out `mask=false`.")
        chosen = {name: str(backend_options[name]).lower() for name in ("cache", "mask", "stream")}
        return Artifact({"checkpoint": str(self._file.path)}, chosen)

    def _locate(self, chosen: str | None) -> tuple[str, CachedFile]:
        if chosen is None:
            try:
                return str(_PUBLISHED), _PUBLISHED.fetch(self.context.say)
            except Unavailable as refusal:
                remedy = "Give --weights a checkpoint of your own, or `random`."
                raise Unavailable(refusal.cause, remedy) from refusal
        if chosen == "random":
            sizes = checkpoint.SIZES[self.context.options["size"]]
            return chosen, self.context.cache.obtain(
                "gpt-sovits/random.ckpt",
                vars(sizes),
                lambda target: checkpoint.write_random(sizes, target),
            )
        if not (path := Path(chosen)).is_file():
            raise InputError(
                f"--weights names {chosen}, which is not a file.",
                "Give an s1 checkpoint, such as s1v3.ckpt, or `random`.",
            )
        return path.name, CachedFile(path, file_sha256(path))
