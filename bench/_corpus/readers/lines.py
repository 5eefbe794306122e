"""A sentence on each line, perhaps numbered or bulleted, perhaps under a title."""

import itertools
import re
from collections.abc import Sequence

from bench._corpus.readers.cells import ends_a_sentence, is_column_name
from bench._corpus.readers.prose import several_sentences_a_line
from bench._corpus.readers.reading import Reading, Source, sample, share

_BULLET = r"[-*+•‣◦▪·–]\s+(?:\[[ xX]\]\s+)?"
_MARKER = re.compile(rf"{_BULLET}|\d{{1,3}}[.)]\s+|\(\d{{1,3}}\)\s+")
"""Never the start of a sentence."""
_MARKER_IN_A_LIST = re.compile(
    rf"{_BULLET}|[#(\[]?\d{{1,7}}(?:\.\d+)*(?:[.)\]:]{{1,2}}\s+|[.):]{{1,2}}(?=[^\W\d])|\s+[-–—]\s+)"
    r"|#\d+\s+|\(?[a-z]\)\s+|[a-z]\.\s+|[①-⑳]\s*"
)
"""A marker only where most lines have one."""
_BARE_NUMBER = re.compile(r"(\d{1,7})\s+")
_BEFORE_A_CAPITAL = r"""\s+(?=["“'‘]?[A-Z])"""
_NUMBER_AND_CAPITAL = re.compile(rf"\d{{1,7}}{_BEFORE_A_CAPITAL}")
_NUMERIC_ID = re.compile(rf"(?:\d{{5,}}|\d+ +\d{{4,}}){_BEFORE_A_CAPITAL}")
"""Kaldi's, or TIMIT's first and last sample."""
_PERHAPS_AN_ID = re.compile(rf"\d+{_BEFORE_A_CAPITAL}|[A-Z]+-?\d+[A-Z]?\s")
_SECTION = re.compile(
    r"(?i:list|set|part|section|chapter|group|block) #?(?:\d+|[A-Z]|[IVX]+):?"
    r"|(?:[A-Z\d]\S* ){1,3}(?:Sentences|Phrases|Prompts):?"
)
_FIRST_NUMBER = re.compile(r"\W?0*1\D")
_HEADING = re.compile(r"#{1,6}(?:\s|$)|//\s")
_UNDERLINE = re.compile(r"[=-]{3,}")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_PADDING = re.compile(r'[.!?"][,;]+$')
_MOST_TITLE_LINES = 3
_MOST_TITLE_WORDS = 10


def is_list(source: Source) -> bool:
    return _list_marker(source.filled) is not None


def read_lines(source: Source) -> Reading:
    stripped = [line.strip() for line in source.lines]
    count = sum(map(bool, stripped))
    body = _without_sections(_without_headings(stripped))
    filled = _unquoted(_unpadded([line for line in body if line]))
    if marker := _list_marker(filled):
        layout, (texts, joined) = "a numbered or bulleted list", _items(filled, marker)
    else:
        titles = _title_lines(body)
        texts, joined = [_without(_MARKER, line) for line in filled[titles:]], 0
        layout = "a sentence on each line"
    passed_over = {"title or heading": count - len(texts) - joined}
    if marker in (_BARE_NUMBER, _NUMERIC_ID):
        passed_over["number before a sentence"] = sum(bool(marker.match(line)) for line in filled)
    advice = "" if marker else _doubt_about_ids(texts)
    if not source.layout and several_sentences_a_line(texts):
        advice = "`--corpus-format prose` would split them into sentences."
    return Reading(layout, texts, passed_over, advice=advice)


def _doubt_about_ids(texts: Sequence[str]) -> str:
    count = sum(bool(_PERHAPS_AN_ID.match(text)) for text in texts)
    if count < 2 or count * 2 <= len(texts):
        return ""
    return (
        f"{count:,} lines begin with a number or a code, which is spoken. "
        "`--corpus-format brackets` would take it for an id."
    )


def _without_sections(lines: list[str]) -> list[str]:
    """Blank out headings such as `List 2`, unless the other lines are as bare, or few."""
    sections = {line for line in lines if _SECTION.fullmatch(line)}
    if not sections:
        return lines
    others = [line for line in lines if line and line not in sections]
    has_stops = share([ends_a_sentence(line) for line in sample(others)]) >= 0.8
    if len(others) < len(sections) or not (has_stops or 1 < len(sections) <= len(others) / 3):
        return lines
    return ["" if line in sections else line for line in lines]


def _without_headings(lines: Sequence[str]) -> list[str]:
    """Blank out what is marked as a heading. A rule below a sentence is only a rule."""
    return [
        ""
        if _HEADING.match(line)
        or _UNDERLINE.fullmatch(line)
        or (_UNDERLINE.fullmatch(below) and not ends_a_sentence(line))
        else line
        for line, below in itertools.pairwise([*lines, ""])
    ]


def _unpadded(lines: list[str]) -> list[str]:
    """A spreadsheet may save empty columns too."""
    is_padded = share([_PADDING.search(line[-100:]) for line in sample(lines)]) > 0.6
    return [bare for line in lines if (bare := line.rstrip(",;"))] if is_padded else lines


def _unquoted(lines: list[str]) -> list[str]:
    """A spreadsheet with one column saves it with quotes around each line that has a comma."""
    some = sample(lines)
    quoted = [line for line in some if _QUOTED_CELL.fullmatch(line)]
    needing = [line for line in some if "," in line or '""' in line[1:-1]]
    is_csv = share([line in quoted for line in needing]) > 0.7 or len(quoted) == len(some) > 1
    if not is_csv and not any('""' in line[1:-1] for line in quoted):
        return lines
    return [
        line[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(line) else line for line in lines
    ]


def _list_marker(lines: Sequence[str]) -> re.Pattern[str] | None:
    some = [line for line in sample(lines) if not _HEADING.match(line)]
    marked = [_MARKER_IN_A_LIST.match(line) for line in some]
    if share(marked) >= 0.5 and (len(some) > 2 or any(map(_MARKER.match, some))):
        return _MARKER_IN_A_LIST
    if len(some) > 1 and share([_NUMERIC_ID.match(line) for line in some]) >= 0.7:
        return _NUMERIC_ID
    # A bare number may be a year or an amount, unless they count up from 1 or before capitals.
    start = lines[:200]
    numbers = [int(match[1]) for line in start if (match := _BARE_NUMBER.match(line))]
    counts_up = share([after == before + 1 for before, after in itertools.pairwise(numbers)]) > 0.7
    if not counts_up or len(numbers) * 2 < len(start):
        return None
    capitals = sum(bool(_NUMBER_AND_CAPITAL.match(line)) for line in start)
    return _BARE_NUMBER if numbers[0] <= 1 or capitals >= 0.8 * len(numbers) else None


def _items(lines: Sequence[str], marker: re.Pattern[str]) -> tuple[list[str], int]:
    """Return a list's items, and how many lines only continued one."""
    items: list[list[str]] = []
    for number, line in enumerate(lines):
        if marker.match(line):
            items.append([_without(marker, line)])
        elif items:
            is_open = not ends_a_sentence(items[-1][-1])
            if _heads_items(line, lines[number + 1 : number + 4], marker, is_open=is_open):
                continue
            if is_open:
                items[-1].append(line)
            else:
                items.append([line])
    return [" ".join(item) for item in items], sum(len(item) - 1 for item in items)


def _heads_items(
    line: str, below: Sequence[str], marker: re.Pattern[str], *, is_open: bool
) -> bool:
    """Whether an unmarked line is a heading. `is_open`: the item above it has no stop yet."""
    titles = [line, *itertools.takewhile(lambda other: not marker.match(other), below)]
    if len(titles) > len(below):
        return False
    if any(
        ends_a_sentence(t) or t[0].islower() or t.count(" ") >= _MOST_TITLE_WORDS for t in titles
    ):
        return False
    starts_anew = _FIRST_NUMBER.match(below[len(titles) - 1]) is not None
    return not is_open or starts_anew or line.endswith(":") or bool(_SECTION.fullmatch(line))


def _title_lines(lines: Sequence[str]) -> int:
    """Count the lines above the first sentence."""
    places = [number for number, line in enumerate(lines) if line]
    if len(places) < 2:
        return 0
    top = [lines[number] for number in places[: _MOST_TITLE_LINES + 1]]
    count = next((n for n, line in enumerate(top) if ends_a_sentence(line)), 0)
    if is_column_name(top[0]) and " " not in top[0]:
        return max(count, 1)
    if not count or any(len(line.split()) > _MOST_TITLE_WORDS for line in top[:count]):
        return int(top[0].endswith(":"))
    stops = [ends_a_sentence(lines[number]) for number in sample(places[count:])]
    is_short = len(top[0].split()) <= _MOST_TITLE_WORDS // 2
    if count == 1 and len(stops) > 2 and all(stops) and is_short:
        return count
    gaps = [after > before + 1 for before, after in itertools.pairwise(places[: count + 3])]
    is_set_apart = gaps[count - 1] and not all(gaps[count:] or [False])
    are_titles = all(map(_reads_as_a_title, top[:count]))
    return count if share(stops) >= 0.8 and (is_set_apart or are_titles) else 0


def _reads_as_a_title(line: str) -> bool:
    long_words = [word for word in line.split() if len(word) > 3]
    is_capitalised = len(line.split()) > 1 and all(not word[0].islower() for word in long_words)
    names_a_list = re.search(
        r"\b(sentences|phrases|prompts|corpus|list|chapter)\b", line, re.IGNORECASE
    )
    return line.endswith(":") or bool(names_a_list) or (is_capitalised and len(long_words) > 1)


def _without(marker: re.Pattern[str], line: str) -> str:
    match = marker.match(line)
    return line[match.end() :] if match else line
