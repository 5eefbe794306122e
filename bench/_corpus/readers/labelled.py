"""Texts that each carry an id or a time, with no delimiter that would make a table of them."""

import html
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
_COLON = re.compile(r"(?a)(?!\d+[:：])(?P<id>(?=[^:：]*[\d_])[\w./\\+-]{1,200})[:：](?P<text>.+)")
_COLON_WITHIN_AN_ID = re.compile(r"(?a)[^\s:]+:[\w:.-]{0,50}\d[\w:.-]{0,50}\s")
# Kaldi's and LibriSpeech's. Years, times, ordinals, `1.This` and `B12 is` begin other lines.
_SPACED = re.compile(
    r"(?![1-9][\d.:,]*(?:st|nd|rd|th|s|am|pm)?\s|\d+[.:]+[A-Z])"
    rf"(?=\S{{4}}|[A-Za-z]\S*\s+[A-Z])(?P<id>{_ID})\s+(?P<text>.+)"
)
_NUMERIC = re.compile(r"""(?P<id>\d{5,}|\d+ +\d{4,})\s+(?P<text>["“'‘]?[A-Z].*)""")  # And TIMIT's.
_HOLDS_THE_FIRST_WORD = re.compile(r"[A-Z]+-?\d+[A-Z]?\s+[a-z]|\S*\d[-._][A-Z][a-z]* [a-z].*[.!?]$")
"""As in `BA2490 is now boarding` and `A01-The bus is late`."""
_CUE_TIMES = re.compile(r"[\d:.,]+ --> [\d:.,]+")
_CUE_STYLE = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")


def read_labelled(source: Source) -> Reading:
    if (pattern := id_pattern(source)) is None:
        raise Unreadable('has no lines like `( id "text" )`.', "Choose another --corpus-format.")
    texts = [m["text"].replace('\\"', '"') for m in map(pattern.fullmatch, source.filled) if m]
    layout = "a bracketed id or text" if pattern in _BRACKETED else "an id and a text"
    passed_over = {"line without an id": len(source.filled) - len(texts)}
    return Reading(f"{layout} on each line", texts, passed_over)


def id_pattern(source: Source) -> re.Pattern[str] | None:
    """Return the pattern by which most lines have an id of their own, if there is one."""
    some, patterns = sample(source.filled), [*_BRACKETED, _NUMERIC]
    if share(_COLON_WITHIN_AN_ID.match, some) <= 0.5:
        patterns.append(_COLON)
    if source.layout:
        patterns += [_SPACED, re.compile(r"(?P<id>\d+)\s+(?P<text>.+)")]
    elif share(_HOLDS_THE_FIRST_WORD.match, some) < 0.3:
        patterns.append(_SPACED)
    for pattern in patterns:
        ids = [match["id"] for line in some if (match := pattern.fullmatch(line))]
        is_clear = pattern is _FESTIVAL or source.layout or len(set(ids)) >= max(2, 0.6 * len(some))
        if len(ids) * 2 > len(some) and is_clear:
            return pattern
    return None


def is_subtitles(source: Source) -> bool:
    return any(map(_CUE_TIMES.match, source.filled[:20]))


def read_subtitles(source: Source) -> Reading:
    """SubRip and WebVTT: a cue's text runs from its times to a blank line, or to the next cue."""
    cues = re.split(rf"(?m)^(?:\d+[ \t]*\n)?[ \t]*{_CUE_TIMES.pattern}.*", source.text)[1:]
    texts = [_CUE_STYLE.sub("", re.split(r"\n\s*\n", cue)[0]) for cue in cues]
    return Reading("subtitles, a sentence for each cue", [html.unescape(text) for text in texts])
