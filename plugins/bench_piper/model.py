"""Prepares a run of Piper: its voice and its phonemes."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from bench import (
    Artifact,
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
from bench.forms import ONNX_FILE
from bench_piper import phonemes, voice
from bench_piper.form import OnnxPiper

_MOST_PHONEMES = 2000
_BETWEEN_SENTENCES = "\n"
_CAVEAT = (
    "Piper's sampling noise is scaled to zero, so that its audio can be compared. With it on, a "
    "repeat mostly has a new length, and may cost what a new sentence does."
)


class Piper(Model):
    def __init__(self, context: ModelContext) -> None:
        super().__init__(context)
        self._voice = voice.locate(context.options["voice"], context.say)

    def weights(self) -> Weights:
        return Weights("real", self._voice.source, self._voice.graph.sha256, caveats=(_CAVEAT,))

    def prepare(self, sentence: Sentence) -> Prepared:
        spoken, method = sentence.frozen.get("piper"), "frozen"
        if spoken is None:
            # espeak would stop at a NUL.
            text = "".join(sign if sign.isprintable() else " " for sign in sentence.text)
            spoken = _BETWEEN_SENTENCES.join(self._phonemizer(text))
            method = self._phonemizer.name
        parts = [p for p in spoken.split(_BETWEEN_SENTENCES) if any(map(str.isalpha, p))]
        if not parts:
            raise Unspeakable("it has nothing to pronounce")
        if max(map(len, parts)) > _MOST_PHONEMES:
            raise Unspeakable(f"it has over {_MOST_PHONEMES:,} phonemes without a full stop")
        unknown = set("".join(parts)) - self._voice.config.phoneme_id_map.keys()
        changes = ["phonemes that the voice does not know were dropped"] * bool(unknown)
        first, *others = inputs = [self._input(part) for part in parts]
        length = sum(len(each["ids"]) for each in inputs)
        return Prepared(first, length, method, others, frozen=spoken, changes=changes)

    def output_lengths(self, inputs: Sequence[Any]) -> list[int]:
        def speak(target: Path) -> None:
            form = OnnxPiper(self.provide(ONNX_FILE, {}))
            lengths = [self._session.run(None, form.feeds(each))[0].size for each in inputs]
            target.write_text(json.dumps(lengths))

        key = [self._voice.graph.sha256, inputs]
        entry = self.context.cache.obtain("piper/lengths/batch.json", key, speak)
        return list(json.loads(entry.path.read_bytes()))

    def provide(self, form: str, backend_options: Options) -> Artifact:
        if backend_options.get("precision", "fp32") != "fp32":
            raise Unavailable("Piper's voices come in fp32 alone.", "Convert one, and set `file`.")
        details = {"sample_rate": str(self._voice.config.audio.sample_rate)}
        if chosen := backend_options.get("file"):
            details |= {"source": Path(chosen).name, "sha256": file_sha256(Path(chosen))}
        return Artifact({"graph": chosen or str(self._voice.graph.path)}, details)

    def _input(self, part: str) -> dict[str, Any]:
        config = self._voice.config
        known = config.phoneme_id_map
        padded = (each for p in (voice.START, *part) if p in known for each in (p, voice.PAD))
        return {
            "ids": [number for symbol in (*padded, voice.END) for number in known[symbol]],
            "length_scale": config.inference.length_scale,
            "speaker": config.default_speaker_id if config.num_speakers > 1 else None,
        }

    @cached_property
    def _phonemizer(self) -> phonemes.PiperPhonemizer | phonemes.EspeakPhonemizer:
        return phonemes.phonemizer_for(self._voice.config.espeak.voice)

    @cached_property
    def _session(self) -> Any:
        try:
            import onnxruntime
        except ImportError as error:
            raise Unavailable(f"{error}.", "Run `pip install onnxruntime`.") from error
        path = self._voice.graph.path
        try:
            session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no base class.
            raise InputError(f"{path.name} is not an ONNX graph.", "Download it again.") from error
        if not {"input", "input_lengths", "scales"} <= {each.name for each in session.get_inputs()}:
            raise InputError(f"{path.name} is not a Piper voice.", "Choose another --voice.")
        return session
