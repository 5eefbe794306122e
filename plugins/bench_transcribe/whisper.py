from importlib.util import find_spec

import numpy as np

from bench import InputError, Output, Transcriber, Unavailable, WordErrors
from bench.languages import primary

_RATE = 16_000
_WINDOW_S = 30


class Whisper(Transcriber):
    def __init__(self, model: str) -> None:
        if not (find_spec("jiwer") and find_spec("whisper_normalizer")):
            raise Unavailable(
                "It takes two more packages.", "Run `pip install jiwer whisper-normalizer`."
            )
        import transformers

        transformers.logging.set_verbosity_error()
        try:
            self._processor = transformers.WhisperProcessor.from_pretrained(model)
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
                model, use_safetensors=True
            ).float()
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load the Whisper model {model}: {str(error).strip().splitlines()[0]}",
                "Name one on the hub, such as openai/whisper-small, or a folder with its "
                "safetensors files.",
            ) from error

    def score(self, text: str, audio: Output, language: str | None) -> WordErrors:
        from bench_transcribe.words import word_errors

        heard = self._transcript(audio, language) if audio.values.any() else ""
        return word_errors(text, heard, language)

    def _transcript(self, audio: Output, language: str | None) -> str:
        length = max(1, round(audio.values.size * _RATE / audio.rate))
        samples = np.fft.irfft(np.fft.rfft(audio.values), length) * _RATE / audio.rate
        is_long = length > _WINDOW_S * _RATE
        inputs = self._processor(
            samples,
            sampling_rate=_RATE,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=False,
            padding="longest" if is_long else "max_length",
        )
        # Left to choose, it may translate.
        asked = {"task": "transcribe", "language": language and primary(language)}
        is_multilingual = getattr(self._model.generation_config, "is_multilingual", False)
        tokens = self._model.generate(
            **inputs, **asked if is_multilingual else {}, return_timestamps=is_long
        )
        return str(self._processor.batch_decode(tokens, skip_special_tokens=True)[0])
