"""What outputs show by themselves: clicks, noise in place of speech, and an odd pace."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bench._analysis.faults import SHORTEST_NOISE_S
from bench._analysis.grouping import VariantLog
from bench._analysis.voices import varies
from bench._record.events import Click, Clip
from bench._record.record import Record

USUAL_PACE = (10.5, 22.0)
"""Characters a second, from the first sound to the last. Nearly all voices lie inside."""
_FEWEST_DRAWN, _RARELY_DRAWN = 3, 0.05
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
        for clip in _clicking(log):
            others = {k: n for k, n in self._fewest[clip.sentence].items() if k not in apart}
            excused = others.get(None, min(others.values(), default=0))
            if (others or has_own_model) and len(clip.clicks) > excused:
                yield clip


def _clicking(log: VariantLog) -> list[Clip]:
    """A voice that varies draws a click now and then. At a seam or an end, no draw explains one."""
    found = [clip for clip in log.clips if clip.clicks]
    if not varies(log) or len(found) >= max(_FEWEST_DRAWN, _RARELY_DRAWN * len(log.clips)):
        return found
    return [clip for clip in found if any(click.place in ("seam", "end") for click in clip.clicks)]


def in_words(clicks: Sequence[Click]) -> str:
    first = f"{_PLACES[clicks[0].place]}, at {clicks[0].at_s:.2f} s"
    return f"{len(clicks)} clicks, the first {first}" if clicks[1:] else f"a click {first}"


def noise(log: VariantLog) -> Iterator[Clip]:
    return (c for c in log.clips if c.sound == "noise" and c.seconds >= SHORTEST_NOISE_S)
