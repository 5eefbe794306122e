"""What a digest keeps of each sentence's audio, so that two runs can be held against each other."""

import itertools

from msgspec import Struct

from bench._analysis.grouping import VariantLog
from bench._record.data import Count
from bench._record.events import Fingerprint, Reading
from bench._record.scenarios import FIRST, NOVEL, WARM_UP

# Every run speaks the same warm-up sentences, even one that draws new ones of its own.
_SCENARIOS = (FIRST, WARM_UP, NOVEL)
_MOST = 200


class Sound(Struct, frozen=True, array_like=True):
    ms: Count
    silence_ms: Count | None = None
    """At its two ends."""
    level_db: Reading | None = None
    fingerprint: Fingerprint | None = None


def sounds_of(log: VariantLog) -> dict[str, Sound]:
    """Return them by sentence, in the order of speaking."""
    clips = {clip.sentence: clip for clip in log.clips if clip.scenario in _SCENARIOS}
    sounds: dict[str, Sound] = {}
    for sample in (each for each in log.samples if each.sentence not in log.cached.sentences):
        if sample.scenario in _SCENARIOS and sample.sentence not in sounds:
            clip, per_ms = clips.get(sample.sentence), max(sample.output_rate, 1) / 1000
            sounds[sample.sentence] = Sound(
                min(round(sample.output_length / per_ms), 2**53),
                None if sample.silence is None else min(round(sample.silence / per_ms), 2**53),
                clip.level_db if clip else None,
                clip.fingerprint if clip else None,
            )
    return dict(itertools.islice(sounds.items(), _MOST))
