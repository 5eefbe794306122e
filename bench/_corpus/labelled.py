"""Lines that carry an id beside their text, with no delimiter to tell the two apart."""

import re
from collections.abc import Sequence

from bench._corpus.reading import Reading, Unreadable, sample, share

# An id has a digit or an underscore, which tells it from a stage direction such as [laughs].
_ID = r"(?=[^\s\])]{0,200}[\d_])[\w./\\:+-]{1,200}"
_FESTIVAL = re.compile(r'\(\s*(?P<id>[^\s"]+)\s+"(?P<text>.*)"\s*\)')
_BRACKETED = (
    _FESTIVAL,
    re.compile(rf"[\[(<](?P<id>{_ID})[\])>]:?\s+(?P<text>.+)"),
    re.compile(rf"(?:<s> )?(?P<text>.+?)(?: </s>)? [(\[](?P<id>{_ID})[)\]]"),
    re.compile(rf"(?P<id>{_ID})\s+\[(?P<text>[^\[\]]+)\]"),
)
# Kaldi's and LibriSpeech's. Years, times, ordinals, `1.This` and `B12 is` begin other lines.
_SPACED = re.compile(
    r"(?![1-9][\d.:,]*(?:st|nd|rd|th|s|am|pm)?\s|\d+[.:]+[A-Z])"
    rf"(?=\S{{4}}|[A-Za-z]\S*\s+[A-Z])(?P<id>{_ID})\s+(?P<text>.+)"
)
_NUMBERED = re.compile(r"(?P<id>\d+)\s+(?P<text>.+)")
_SUBJECT = re.compile(r"[A-Z]+-?\d+[A-Z]?\s+[a-z]")
"""A flight or a model, as in `BA2490 is now boarding`."""
_CUE_TIMES = re.compile(r"[\d:.,]+ --> [\d:.,]+")


def read_labelled(lines: Sequence[str], *, is_asked_for: bool = False) -> Reading | None:
    """Return None unless most lines have an id of their own, in one of the known places."""
    filled = [stripped for line in lines if (stripped := line.strip())]
    patterns = [*_BRACKETED, _SPACED, _NUMBERED] if is_asked_for else [*_BRACKETED]
    if not is_asked_for and share([_SUBJECT.match(line) for line in sample(filled)]) < 0.3:
        patterns.append(_SPACED)
    for pattern in patterns:
        some = [pattern.fullmatch(line) for line in sample(filled)]
        ids = {match["id"] for match in some if match}
        is_clear = pattern is _FESTIVAL or is_asked_for or len(ids) >= max(2, 0.6 * len(some))
        if share(some) > 0.5 and is_clear:
            texts = [match["text"] for line in filled if (match := pattern.fullmatch(line))]
            if pattern is _FESTIVAL:
                texts = [text.replace('\\"', '"') for text in texts]
            layout = "a bracketed id or text" if pattern in _BRACKETED else "an id and a text"
            return Reading(
                f"{layout} on each line", texts, {"line without an id": len(filled) - len(texts)}
            )
    if is_asked_for:
        raise Unreadable('has no lines like `( id "text" )`.', "Choose another --corpus-format.")
    return None


def read_subtitles(lines: Sequence[str]) -> Reading | None:
    """SubRip and WebVTT: a cue's text runs from its times to the next blank line."""
    if not any(_CUE_TIMES.match(line) for line in lines[:20]):
        return None
    cues: list[list[str]] = []
    is_open = False
    for line in lines:
        if _CUE_TIMES.match(line):
            cues.append([])
            is_open = True
        elif is_open := is_open and bool(line.strip()):
            cues[-1].append(re.sub(r"<[^<>]*>", "", line))
    return Reading("subtitles, a sentence for each cue", [" ".join(cue) for cue in cues])
