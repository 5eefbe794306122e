"""Has Whisper transcribe every Nth built-in sentence, as the default Kokoro speaks it.

python scripts/transcribe_corpus.py [N]
"""

import re
import sys
import warnings
from typing import Any

import numpy as np
import transformers
from num2words import num2words

from bench import Cache, ModelContext
from bench._corpus.corpus import load_corpus
from bench._registry import Registry
from bench.forms import TORCH_MODULE
from bench_kokoro.model import Kokoro
from bench_kokoro.torch_form import StockKokoro

WHISPER = "openai/whisper-base"
WHISPER_RATE = 16_000


def words(text: str) -> list[str]:
    text = re.sub(r"(?<=\d),(?=\d)", "", text.lower()).replace("%", " percent")
    text = re.sub(r"\d+", lambda number: num2words(number[0]), text)
    return re.findall(r"[a-z]+", text.replace("'", ""))


def edit_distance(said: list[str], heard: list[str]) -> int:
    row = list(range(len(heard) + 1))
    for word in said:
        above, row = row, [row[0] + 1]
        for index, other in enumerate(heard):
            row.append(min(row[-1] + 1, above[index + 1] + 1, above[index] + (word != other)))
    return row[-1]


def resampled(audio: Any, rate: int) -> Any:
    return np.fft.irfft(np.fft.rfft(audio), len(audio) * WHISPER_RATE // rate) * WHISPER_RATE / rate


def main(step: int) -> None:
    model = Kokoro(ModelContext({"weights": None, "voice": None}, Cache.default(), print))
    form = StockKokoro(model.provide(TORCH_MODULE, {}))
    processor = transformers.WhisperProcessor.from_pretrained(WHISPER)
    whisper = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    sentences = load_corpus("default", Registry.discover()).sentences[::step]
    errors = []
    for sentence in sentences:
        audio = form.module(*form.arguments(model.prepare(sentence).input)).numpy()
        features = processor(
            resampled(audio, form.sample_rate), sampling_rate=WHISPER_RATE, return_tensors="pt"
        )
        tokens = whisper.generate(features.input_features, language="en", task="transcribe")
        heard = processor.batch_decode(tokens, skip_special_tokens=True)[0]
        errors.append(edit_distance(words(sentence.text), words(heard)))
        if errors[-1]:
            print(f"said:  {sentence.text}\nheard: {heard.strip()}", flush=True)
    total = sum(len(words(sentence.text)) for sentence in sentences)
    print(f"{model.weights().source}: {errors.count(0)} of {len(errors)} sentences word for word;")
    print(f"{sum(errors)} errors in {total} words ({sum(errors) / total:.1%})")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
