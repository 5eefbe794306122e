"""Counts the alarms that the checks without a reference raise on clean speech.

    python -m scripts.false_alarms FOLDER KOKORO_VOICE...

Renderings are kept in FOLDER. Each is also checked as if it had come in chunks of 20 ms.
"""

import itertools
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench import Output
from bench._analysis.clips import USUAL_PACE
from bench._fidelity.clip import describe
from bench._fidelity.waveform import Floats
from bench._judge.audio_change import distance_db
from bench._record.events import Clip
from scripts.clean_speech import Rendering, renderings

_CHUNK_S = 0.02
_CHANCE = np.random.default_rng(0)
_PLACES: dict[str, Callable[[Floats], int]] = {
    "at the end": len,
    "in silence": lambda values: int(np.convolve(values**2, np.ones(1200), "valid").argmin()) + 600,
    "anywhere": lambda values: int(_CHANCE.integers(len(values))),
}


def _clip(rendering: Rendering, audio: Output, *, is_chunked: bool = False) -> Clip:
    size = round(_CHUNK_S * audio.rate)
    seams = range(size, audio.values.size, size) if is_chunked else ()
    clip = describe(audio, rendering.name, rendering.text, seams)
    assert clip is not None
    return clip


def _with_click(audio: Output, place: Callable[[Floats], int]) -> Output:
    """Plant a step of a quarter of a millisecond, half as high as the highest sample."""
    values, width = audio.values.copy(), round(audio.rate / 4000)
    start = min(place(values), values.size - width)
    values[start : start + width] += np.abs(values).max() / 2
    return Output(values, audio.rate)


def _describe(model: str, clean: list[Rendering]) -> None:
    clips = [_clip(each, each.audio) for each in clean]
    chunked = [_clip(each, each.audio, is_chunked=True) for each in clean]
    paces = defaultdict(list)
    for rendering, clip in zip(clean, clips, strict=True):
        paces[rendering.name.partition(".")[0]].append(clip.pace)
    usual = sorted(map(statistics.median, paces.values()))
    print(f"{model}: {len(clean)} renderings in {len(paces)} voices")
    print(f"  with a click: {[clip.sentence for clip in clips if clip.clicks]}")
    print(f"  with a click, in chunks: {[clip.sentence for clip in chunked if clip.clicks]}")
    print(f"  not speech: {sum(clip.sound != 'speech' for clip in clips)}")
    for name, place in _PLACES.items():
        planted = (_clip(each, _with_click(each.audio, place)) for each in clean)
        print(f"  clicks found {name}: {sum(bool(clip.clicks) for clip in planted)}")
    print(f"  the voices' paces: {usual[0]:.1f} to {usual[-1]:.1f}, against {USUAL_PACE}")
    apart = [distance_db(a.fingerprint, b.fingerprint) for a, b in itertools.pairwise(clips)]
    print(f"  other sentences' fingerprints: {min(apart):.1f} to {max(apart):.1f} dB apart")


if __name__ == "__main__":
    folder, *voices = map(Path, sys.argv[1:])
    for model, clean in itertools.groupby(renderings(folder, voices), lambda each: each.model):
        _describe(model, list(clean))
