"""Renders built-in text with Kokoro, three Piper voices, espeak-ng and flite."""

import random
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from bench import Output, Sentence, api
from bench._registry import Registry
from bench._worker.output_files import load_output, load_wav, save_output
from scripts.clean_speech import PIPER_VOICES, Rendering, piper

_SHARES = {"replies": 0.25, "short": 0.6, "medium": 0.15}


def renderings(folder: Path, count: int, seed: int) -> Iterator[Rendering]:
    """Yield so many by each voice. They are kept in `folder`."""
    voices: dict[str, Callable[[Sentence], Output]] = {
        "Kokoro": _kokoro,
        **{voice: partial(piper, voice) for voice in PIPER_VOICES},
        "espeak-ng": partial(_program, "espeak-ng -v en-us -w {file} {text}"),
        "flite": partial(_program, "flite -o {file} -t {text}"),
    }
    corpora = Registry.discover().corpora
    folder.mkdir(parents=True, exist_ok=True)
    for voice, speak in voices.items():
        chance = random.Random(f"{voice} {seed}")
        for corpus, share in _SHARES.items():
            drawn = chance.sample(corpora[corpus].sentences(), round(share * count))
            for number, sentence in enumerate(drawn):
                if not (path := folder / f"{voice}.{seed}.{corpus}.{number}.npz").exists():
                    save_output(speak(sentence), path)
                yield Rendering(voice, path.stem, sentence.text, load_output(path))


_speaker = cache(api.speaker)


def _kokoro(sentence: Sentence) -> Output:
    samples, rate = _speaker("cpu[shapes=exact]")(sentence.text)
    return Output(np.array(samples), rate)


def _program(command: str, sentence: Sentence) -> Output:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "speech.wav"
        words = [word.format(file=file, text=sentence.text) for word in command.split()]
        subprocess.run(words, check=True)
        return load_wav(file)
