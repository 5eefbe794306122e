"""Grades Piper with its noise on against its own variation, unharmed and damaged.

    python -m scripts.variation_margins FOLDER PYTHON

FOLDER is one that `scripts.example_files` filled, and PYTHON has piper-tts. The draws are kept in
FOLDER. They cannot be seeded, so new ones give slightly other counts.
"""

import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench import Output
from bench._corpus.corpus import load_corpus
from bench._fidelity.variation import Variation, score
from bench._registry import Registry
from tests.fidelity import edits

_RATE = 22_050
_SENTENCES = 8
_WORD = round(0.3 * _RATE)
_RENDER = """
import sys, numpy as np
from with_piper import speak

def say(**options):
    return np.concatenate([samples for samples, _ in speak(sys.argv[2], **options)])

np.savez(sys.argv[1], *(say() for _ in range(15)), say(length_scale=1.3))
"""


def _draws(folder: Path, python: str, number: int, text: str) -> list[edits.Audio]:
    """The last is spoken slowly."""
    if not (folder / (name := f"draws-{number}.npz")).exists():
        subprocess.run([python, "-c", _RENDER, name, text], cwd=folder, check=True)
    return list(np.load(folder / name).values())


def _damaged(audio: edits.Audio, other: edits.Audio, at: int) -> Iterator[tuple[str, edits.Audio]]:
    yield "0.3 s cut", edits.cut(audio, at, at + _WORD)
    yield "0.3 s silenced", edits.silenced(audio, at, at + _WORD)
    yield "0.3 s replaced", edits.replaced(audio, at, at + _WORD, other)
    yield "last quarter cut", audio[: len(audio) * 3 // 4]
    yield "white noise, SNR 20 dB", edits.with_noise(audio, 20)
    yield "white noise, SNR 10 dB", edits.with_noise(audio, 10)
    yield "another sentence", other


def main(folder: Path, python: str) -> None:
    sentences = load_corpus("default", Registry.discover()).sentences
    chosen = sorted((s.text for s in sentences if len(s.text) < 120), key=len)
    texts = chosen[:: len(chosen) // _SENTENCES][:_SENTENCES]
    rendered = [_draws(folder, python, number, text) for number, text in enumerate(texts)]
    grades: dict[str, Counter[str]] = defaultdict(Counter)
    order = np.random.default_rng(0)
    for number, (*draws, slow) in enumerate(rendered):
        for place in (0.25, 0.4, 0.55):
            shuffled = [draws[index] for index in order.permutation(len(draws))]
            first, *further = (Output(audio, _RATE) for audio in shuffled[:8])
            variation, unseen = Variation.of(first, further), shuffled[8:]
            cases = [*(("another draw", audio) for audio in unseen), ("`length_scale=1.3`", slow)]
            cases += _damaged(unseen[0], rendered[number - 1][0], round(place * len(unseen[0])))
            for case, audio in cases:
                grades[case][score(Output(audio, _RATE), first, variation, None).grade] += 1
    print("| case | grades |\n| --- | --- |")
    for case, counts in grades.items():
        print(f"| {case} | {', '.join(f'{n} {grade}' for grade, n in counts.most_common())} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
