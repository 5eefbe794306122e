"""Paragraphs, split into sentences."""

import itertools
import re
import statistics
from collections.abc import Sequence

from bench._corpus.readers.cells import ends_a_sentence
from bench._corpus.readers.reading import Reading, Source, share

_BOUNDARY = re.compile(
    r"""[.!?…](?: ?»|["'”’)\]]{0,3})(?=\s+(?:« ?)?["'“‘(\[¿¡]{0,3}([^\W_]))|[。！？।][」』”]?"""
)
_NEVER_LAST = re.compile(
    r"\b(?:Sr|Sra|Srta|Dra|Mme|Mlle|MM|Sig|Dott|"
    r"Mr|Mrs|Ms|Dr|Prof|Rev|Gen|Col|Capt|Lt|Sgt|Sen|Gov|St|Mt|vs|cf|e\.g|i\.e|U\.[SKN]|[A-HJ-Z])\.$"
)
_BEFORE_A_NUMBER = re.compile(
    r"(?i)\b(?:no|nos|fig|vol|pp?|ch|sec|approx|ca|est|jan|feb|mar|apr|aug|sept?|oct|nov|dec)\.$"
)
# Dialogue, a line that leads up to it, and one that breaks off. None has a stop, nor is a heading.
_RUNS_ON = re.compile(r"""^["“‘'—]|[,;—–-]["'”’]?$| [a-z]\S*:$""")
CHAPTER = re.compile(r"(?:(?i:chapter) [\dA-Z][\w-]*|(?i:part |book )?[IVXL]+)\.?")
_LINES_TO_JUDGE = 2000
_SHORTEST_WRAP = 35
_SHORTEST_PARAGRAPH = 80


def split_sentences(paragraph: str) -> list[str]:
    ends = [match.end() for match in _BOUNDARY.finditer(paragraph) if _is_boundary(match)]
    pieces = (paragraph[start:end].strip() for start, end in itertools.pairwise([0, *ends, None]))
    return [piece for piece in pieces if piece]


def has_several(text: str) -> bool:
    return len(split_sentences(text)) > 1


def is_prose(source: Source) -> bool:
    """Whether lines are wrapped, or are paragraphs. A list may have several sentences a line."""
    start = source.lines[:_LINES_TO_JUDGE]
    bodies = [body for block in _blocks(start) if (body := _below_headings(block))]
    blocks = [body for body in bodies if body[1:] or not _is_fragment(body[0])]
    if is_wrapped(start) or not blocks:
        return bool(blocks)
    if share(lambda block: len(block) == 1, blocks) < 0.8:
        return False
    counts = [len(split_sentences(" ".join(block))) for block in blocks]
    is_long = statistics.fmean(len(block[0]) for block in blocks) >= _SHORTEST_PARAGRAPH
    is_split = share(lambda count: count > 1, counts) >= 0.5
    return is_split and (len(blocks) == 1 or is_long or max(counts) > 2)


def is_wrapped(lines: Sequence[str]) -> bool:
    """Whether lines end where the next word would not fit, and not where sentences do."""
    blocks = [body for block in _blocks(lines) if len(body := _below_headings(block)) > 1]
    if share(lambda block: ends_a_sentence(block[-1]), blocks) < 0.5:
        return False
    breaks = [(line, below.split()[0]) for b in blocks for line, below in itertools.pairwise(b)]
    width = statistics.median_high(len(line) for line, _ in breaks)
    full = [not ends_a_sentence(line) and len(line + word) >= 0.8 * width for line, word in breaks]
    runs_on = any(word[0].islower() for _, word in breaks)
    return width >= _SHORTEST_WRAP and share(bool, full) >= 0.5 and runs_on


def read_prose(source: Source) -> Reading:
    bodies = [_below_headings(block) for block in _blocks(source.lines)]
    texts = [sentence for body in bodies for sentence in split_sentences(" ".join(body))]
    headings = {"title or heading": len(source.filled) - sum(map(len, bodies))}
    doubts = [] if source.layout else ["`--corpus-format lines` would keep each line whole."]
    return Reading("prose, split into sentences", texts, headings, doubts)


def _blocks(lines: Sequence[str]) -> list[list[str]]:
    runs = itertools.groupby(map(str.strip, lines), bool)
    return [list(block) for is_text, block in runs if is_text]


def _below_headings(block: list[str]) -> list[str]:
    """Take off a heading that stands alone, and a chapter's number with the title below it."""
    if len(block) == 2 and not block[1].strip("=-"):
        return []
    is_chapter = CHAPTER.fullmatch(block[0]) is not None
    first, *rest = (block[1:] or [""]) if is_chapter else block
    is_title = first.startswith("#") or not _RUNS_ON.search(first)
    # A wrapped line lacks a stop too, but is about as long as the next.
    is_apart = not rest or (is_chapter and len(first) < 0.7 * len(rest[0]))
    return rest if _is_fragment(first) and is_title and is_apart else [first, *rest]


def _is_fragment(line: str) -> bool:
    return len(line.split()) <= 10 and (line.startswith("#") or not ends_a_sentence(line))


def _is_boundary(match: re.Match[str]) -> bool:
    if (following := match[1]) is None:  # A CJK stop ends a sentence whatever follows.
        return True
    before = match.string[max(0, match.end() - 8) : match.end()]
    is_before_a_number = following.isdigit() and _BEFORE_A_NUMBER.search(before)
    return not (following.islower() or _NEVER_LAST.search(before) or is_before_a_number)
