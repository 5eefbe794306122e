"""A sentence on each line, perhaps numbered or bulleted, perhaps under a title."""

import itertools
import re
from collections.abc import Sequence

from bench._corpus.cells import ends_a_sentence, is_column_name
from bench._corpus.reading import Reading, sample, share

_BULLET = r"[-*+•‣◦▪·–]\s+(?:\[[ xX]\]\s+)?"
_MARKER = re.compile(rf"{_BULLET}|\d{{1,3}}[.)]\s+|\(\d{{1,3}}\)\s+")
"""Never the start of a sentence."""
_MARKER_IN_A_LIST = re.compile(
    rf"{_BULLET}|[#(\[]?\d{{1,7}}(?:\.\d+)*(?:[.)\]:]{{1,2}}\s+|[.):]{{1,2}}(?=[^\W\d])|\s+[-–—]\s+)"
    r"|#\d+\s+|\(?[a-z]\)\s+|[a-z]\.\s+|[①-⑳]\s*"
)
"""A marker only where most lines have one."""
_BARE_NUMBER = re.compile(r"(\d{1,7})\s+")
_HEADING = re.compile(r"#{1,6}(?:\s|$)|//\s")
_UNDERLINE = re.compile(r"[=-]{3,}")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
_PADDING = re.compile(r'[.!?"][,;]+$')
_MOST_TITLE_LINES = 3
_MOST_TITLE_WORDS = 10


def is_list(lines: Sequence[str]) -> bool:
    return _list_marker([stripped for line in lines if (stripped := line.strip())]) is not None


def read_lines(lines: Sequence[str]) -> Reading:
    stripped = [line.strip() for line in lines]
    count = sum(map(bool, stripped))
    body = _without_headings(stripped)
    filled = _unquoted(_unpadded([line for line in body if line]))
    if marker := _list_marker(filled):
        layout, (texts, joined) = "a numbered or bulleted list", _items(filled, marker)
    else:
        titles = _title_lines(body)
        texts, joined = [_without(_MARKER, line) for line in filled[titles:]], 0
        layout = "a sentence on each line"
    return Reading(layout, texts, {"title or heading": count - len(texts) - joined})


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
    # A bare number may be a year or an amount, unless the numbers count up.
    start = lines[:200]
    numbers = [int(match[1]) for line in start if (match := _BARE_NUMBER.match(line))]
    counts_up = share([after == before + 1 for before, after in itertools.pairwise(numbers)]) > 0.7
    return (
        _BARE_NUMBER if counts_up and numbers[0] <= 1 and len(numbers) * 2 >= len(start) else None
    )


def _items(lines: Sequence[str], marker: re.Pattern[str]) -> tuple[list[str], int]:
    """Return a list's items, and how many lines only continued one."""
    items: list[list[str]] = []
    for line in lines:
        if marker.match(line):
            items.append([_without(marker, line)])
        elif not items:
            continue
        elif not ends_a_sentence(items[-1][-1]) and (line[0].islower() or ends_a_sentence(line)):
            items[-1].append(line)
        elif ends_a_sentence(line):
            items.append([line])
    return [" ".join(item) for item in items], sum(len(item) - 1 for item in items)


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
    if len(stops) > 2 and all(stops) and len(top[0].split()) <= _MOST_TITLE_WORDS // 2:
        return count
    gaps = [after > before + 1 for before, after in itertools.pairwise(places[: count + 3])]
    is_set_apart = gaps[count - 1] and not all(gaps[count:] or [False])
    return count if share(stops) >= 0.8 and (is_set_apart or _reads_as_a_title(top[0])) else 0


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
