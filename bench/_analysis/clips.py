"""What outputs show by themselves: clicks, noise in place of speech, and an odd pace."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bench._analysis.grouping import VariantLog
from bench._record.events import Click, Clip
from bench._record.record import Record
from bench._record.scenarios import NOVEL

USUAL_PACE = (10.5, 22.0)
"""Characters a second, from the first sound to the last. Nearly all voices lie inside."""
_SHORTEST_NOISE_S = 0.5
_PLACES = {
    "end": "at the end",
    "seam": "at the seam of two chunks",
    "silence": "in silence",
    "speech": "in speech",
}


class Clicks:
    """A click is a variant's fault if another rendering of the sentence does without it."""

    def __init__(self, record: Record) -> None:
        self._takes_text = {each.label for each in record.header.variants if each.takes_text}
        self._fewest: dict[str, dict[str | None, int]] = defaultdict(dict)
        for clip in (clip for clip in record.all(Clip) if clip.sound == "speech"):
            counts = self._fewest[clip.sentence]
            counts[clip.variant] = min(len(clip.clicks), counts.get(clip.variant, len(clip.clicks)))

    def faulty(self, log: VariantLog) -> Iterator[Clip]:
        has_own_model = log.info.takes_text
        # Another model's rendering says nothing of the clicks that the stock model makes.
        apart = {log.label} if has_own_model else {log.label, *self._takes_text}
        for clip in (clip for clip in log.clips if clip.clicks):
            others = {k: n for k, n in self._fewest[clip.sentence].items() if k not in apart}
            excused = others.get(None, min(others.values(), default=0))
            if (others or has_own_model) and len(clip.clicks) > excused:
                yield clip


def in_words(clicks: Sequence[Click]) -> str:
    first = f"{_PLACES[clicks[0].place]}, at {clicks[0].at_s:.2f} s"
    return f"{len(clicks)} clicks, the first {first}" if clicks[1:] else f"a click {first}"


def noise(log: VariantLog) -> Iterator[Clip]:
    return (c for c in log.clips if c.sound == "noise" and c.seconds >= _SHORTEST_NOISE_S)


def clip_notes(record: Record, measured: Sequence[VariantLog]) -> Iterator[str]:
    """Only for those that take text: a stock model is right by definition."""
    clicks = Clicks(record)
    for log in (log for log in measured if log.info.takes_text and log.clips):
        name, speech = f"`{log.label}`", [clip for clip in log.clips if clip.sound == "speech"]
        if len(speech) < len(log.clips) / 2:
            sound = statistics.mode(clip.sound for clip in log.clips if clip.sound != "speech")
            what = "a tone" if sound == "tone" else sound
            yield f"The audio of {name} is not speech, but {what}."
            continue
        # The warm-up's sentences are too brief to have a pace.
        paces = [clip.pace for clip in speech if clip.scenario == NOVEL]
        pace, (slowest, fastest) = statistics.median(paces or USUAL_PACE), USUAL_PACE
        if not slowest <= pace <= fastest:
            yield (
                f"{name} has an odd pace: {pace:.0f} characters a second, where speech has "
                f"{slowest:.0f} to {fastest:.0f}. If its sample rate is wrong, so is any RTF or "
                "audio/s."
            )
        clicking = next((clip for clip in speech if clip.clicks), None)
        if clicking and not any(clicks.faulty(log)):
            yield f"{name} has {in_words(clicking.clicks)}, but so has what it is compared with."
