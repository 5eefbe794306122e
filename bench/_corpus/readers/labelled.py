"""Lines that carry an id beside their text, with no delimiter to tell the two apart."""

import re

from bench._corpus.readers.reading import Reading, Source, Unreadable, sample, share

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


def is_labelled(source: Source) -> bool:
    return _id_pattern(source) is not None


def read_labelled(source: Source) -> Reading:
    if (pattern := _id_pattern(source)) is None:
        raise Unreadable('has no lines like `( id "text" )`.', "Choose another --corpus-format.")
    texts = [match["text"] for line in source.filled if (match := pattern.fullmatch(line))]
    if pattern is _FESTIVAL:
        texts = [text.replace('\\"', '"') for text in texts]
    layout = "a bracketed id or text" if pattern in _BRACKETED else "an id and a text"
    passed_over = {"line without an id": len(source.filled) - len(texts)}
    return Reading(f"{layout} on each line", texts, passed_over)


def _id_pattern(source: Source) -> re.Pattern[str] | None:
    """Return the pattern by which most lines have an id of their own, if there is one."""
    some = sample(source.filled)
    patterns = [*_BRACKETED, _SPACED, _NUMBERED] if source.layout else [*_BRACKETED]
    if share([_SUBJECT.match(line) for line in some]) < 0.3:
        patterns.append(_SPACED)
    for pattern in patterns:
        ids = [match["id"] for line in some if (match := pattern.fullmatch(line))]
        is_clear = pattern is _FESTIVAL or source.layout or len(set(ids)) >= max(2, 0.6 * len(some))
        if len(ids) * 2 > len(some) and is_clear:
            return pattern
    return None


def is_subtitles(source: Source) -> bool:
    return any(map(_CUE_TIMES.match, source.lines[:20]))


def read_subtitles(source: Source) -> Reading:
    """SubRip and WebVTT: a cue's text runs from its times to the next blank line."""
    cues: list[list[str]] = []
    is_open = False
    for line in source.lines:
        if _CUE_TIMES.match(line):
            cues.append([])
            is_open = True
        elif is_open := is_open and bool(line.strip()):
            cues[-1].append(re.sub(r"<[^<>]*>", "", line))
    return Reading("subtitles, a sentence for each cue", [" ".join(cue) for cue in cues])
