"""Paragraphs, split into sentences."""

import itertools
import re
import statistics
from collections.abc import Iterator, Sequence

from bench._corpus.readers.cells import ends_a_sentence
from bench._corpus.readers.reading import Reading, Source, sample, share

_BOUNDARY = re.compile(r"""[.!?…]["'”’)\]]{0,3}(?=\s+["'“‘(\[]{0,3}([^\W_]))|[。！？][」』”]?""")
_NEVER_LAST = re.compile(
    r"\b(?:Mr|Mrs|Ms|Dr|Prof|Rev|Gen|Col|Capt|Lt|Sgt|Sen|Gov|St|Mt|vs|cf|e\.g|i\.e|U\.[SKN]|[A-HJ-Z])\.$"
)
_BEFORE_A_NUMBER = re.compile(
    r"\b(?:no|nos|fig|vol|pp?|ch|sec|approx|ca|est|jan|feb|mar|apr|aug|sept?|oct|nov|dec)\.$",
    re.IGNORECASE,
)
# Speech, what leads up to it, and what breaks off.
_RUNS_ON = re.compile(r"""^["“‘'—]|[,;—–-]["'”’]?$| [a-z]\S*:$""")
_LINES_TO_JUDGE = 2000
_SHORTEST_WRAP = 35
_SHORTEST_PARAGRAPH = 80
_MOST_HEADING_WORDS = 10


def split_sentences(paragraph: str) -> list[str]:
    ends = [match.end() for match in _BOUNDARY.finditer(paragraph) if _is_boundary(match)]
    pieces = (paragraph[start:end].strip() for start, end in itertools.pairwise([0, *ends, None]))
    return [piece for piece in pieces if piece]


def is_prose(source: Source) -> bool:
    """Whether lines are wrapped, or are paragraphs. A list may have several sentences a line."""
    start = source.lines[:_LINES_TO_JUDGE]
    blocks = [block for block in _blocks(start) if not _is_fragment(block)]
    if is_wrapped(start) or not blocks:
        return bool(blocks)
    if share([len(block) == 1 for block in blocks]) < 0.8:
        return False
    counts = [len(split_sentences(" ".join(block))) for block in blocks]
    is_long = statistics.fmean(len(block[0]) for block in blocks) >= _SHORTEST_PARAGRAPH
    if len(blocks) == 1:
        return counts[0] > 1
    return share([count > 1 for count in counts]) >= 0.5 and (is_long or max(counts) > 2)


def is_wrapped(lines: Sequence[str]) -> bool:
    """Whether lines end where the next word would not fit, and not where sentences do."""
    blocks = list(_blocks(lines[:_LINES_TO_JUDGE]))
    breaks = [pair for block in blocks for pair in itertools.pairwise(block)]
    if not breaks or share([ends_a_sentence(b[-1]) for b in blocks if len(b) > 1]) < 0.5:
        return False
    width = statistics.median_high(len(line) for line, _ in breaks)
    inside = [
        not ends_a_sentence(line) and len(line) + len(following.split()[0]) >= 0.8 * width
        for line, following in breaks
    ]
    runs_on = any(following[0].islower() for _, following in breaks)
    return width >= _SHORTEST_WRAP and share(inside) >= 0.5 and runs_on


def several_sentences_a_line(texts: Sequence[str]) -> bool:
    return share([len(split_sentences(text)) > 1 for text in sample(texts)]) >= 0.5


def read_prose(source: Source) -> Reading:
    blocks = list(_blocks(source.lines))
    paragraphs = [" ".join(block) for block in blocks if not _is_heading(block)]
    return Reading(
        "prose, split into sentences",
        [sentence for paragraph in paragraphs for sentence in split_sentences(paragraph)],
        {"title or heading": len(blocks) - len(paragraphs)},
        advice="" if source.layout else "`--corpus-format lines` would keep each line whole.",
    )


def _blocks(lines: Sequence[str]) -> Iterator[list[str]]:
    stripped = (line.strip() for line in lines)
    return (list(block) for is_text, block in itertools.groupby(stripped, bool) if is_text)


def _is_heading(block: list[str]) -> bool:
    is_marked = len(block) > 1 or block[0].startswith("#")
    return _is_fragment(block) and (is_marked or not _RUNS_ON.search(block[0]))


def _is_fragment(block: list[str]) -> bool:
    if len(block) == 2 and not block[1].strip("=-"):
        return True
    is_short = len(block) == 1 and len(block[0].split()) <= _MOST_HEADING_WORDS
    return is_short and (block[0].startswith("#") or not ends_a_sentence(block[0]))


def _is_boundary(match: re.Match[str]) -> bool:
    following, before = match[1], match.string[max(0, match.end() - 8) : match.end()]
    if following is None:
        return True
    if following.islower() or _NEVER_LAST.search(before):
        return False
    return not (following.isdigit() and _BEFORE_A_NUMBER.search(before))
