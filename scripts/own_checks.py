"""Counts false alarms on healthy speech, and how many planted faults the checks find.

    python -m scripts.own_checks FOLDER [SEED [COUNT]]

It needs espeak-ng and flite. Each of six voices speaks COUNT texts, which are kept in FOLDER.
The limits were chosen on seed 0, so other seeds are a fair test.
"""

import itertools
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench import Output
from bench._analysis.faults import Heard, Voice
from bench._fidelity.clip import readings
from bench._fidelity.waveform import Floats, outer_silence
from bench._record.header import SentenceInfo
from bench._runner.measure.outlines import Outlines, outline_of
from scripts.clean_speech import Rendering
from scripts.healthy_speech import renderings

_Edit = Callable[[Floats, int, Floats], Floats]
"""Given the samples, their rate, and those of the text before."""
_EVERY = 10
_CHANCE = np.random.default_rng(0)


def _like_librosa(samples: Floats, top_db: float) -> Floats:
    power = sliding_window_view(np.pad(samples, 1024), 2048)[::512].var(axis=1)
    kept = np.flatnonzero(power > power.max() * 10 ** (-top_db / 10))
    return samples[kept[0] * 512 : (kept[-1] + 1) * 512]


def _by_threshold(samples: Floats, dbfs: float) -> Floats:
    kept = np.flatnonzero(np.abs(samples) > 10 ** (dbfs / 20))
    return samples[kept[0] : kept[-1] + 1]


def _cut(samples: Floats, rate: int, _: Floats) -> Floats:
    return samples[: len(samples) - outer_silence(samples, rate)[1] - round(0.15 * rate)]


_CLEAN: dict[str, _Edit] = {
    "untrimmed": lambda samples, *_: samples,
    "trimmed at 60 dB below the peak": lambda samples, *_: _like_librosa(samples, 60),
    "trimmed at 30 dB below the peak": lambda samples, *_: _like_librosa(samples, 30),
    "trimmed to the sample at -45 dBFS": lambda samples, *_: _by_threshold(samples, -45),
}
_FAULTS: dict[str, _Edit] = {
    "cut 150 ms into speech": _cut,
    "10 s of silence added": lambda samples, rate, _: np.pad(samples, (0, 10 * rate)),
    "10 s of hiss added": lambda s, rate, _: np.append(s, _CHANCE.normal(0, 0.03, 10 * rate)),
    "15 s of babble added": lambda s, rate, _: np.append(s, np.resize(s[::-1], 15 * rate)),
    "the audio of the text before": lambda samples, rate, before: before,
}


def _found(clean: Sequence[Rendering], edit: _Edit, edited: range) -> list[bool]:
    outlines, outputs = Outlines(), []
    for place, each in enumerate(clean):
        samples, rate = each.audio.values, round(each.audio.rate)
        if place in edited:
            samples = edit(samples, rate, clean[place - 1].audio.values)
        outline = outlines.of("", each.name, each.text, outline_of(Output(samples, rate)))
        assert outline
        outputs.append(Heard("novel", each.name, len(samples) / rate, outline))

    sentences = {
        e.name: SentenceInfo(characters=0, input_length=0, input_hash="", spoken=readings(e.text))
        for e in clean
    }
    voice = Voice(outputs, sentences)
    return [bool(voice.fault(outputs[place])) for place in edited]


def main(folder: Path, seed: int = 1, count: int = 100) -> None:
    found, total = Counter[str](), Counter[str]()
    for _, group in itertools.groupby(renderings(folder, count, seed), lambda each: each.model):
        clean = list(group)
        cases = [(name, edit, range(len(clean))) for name, edit in _CLEAN.items()]
        cases.append(("every output cut 150 ms into speech", _cut, range(len(clean))))
        for (name, edit), first in itertools.product(_FAULTS.items(), range(1, _EVERY + 1)):
            cases.append((f"one in {_EVERY}: {name}", edit, range(first, len(clean), _EVERY)))
        for name, edit, edited in cases:
            found[name] += sum(_found(clean, edit, edited))
            total[name] += len(edited)
    for name, planted in total.items():
        print(f"{name}: {found[name]} of {planted} found faulty")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
