"""A sentence on each line, perhaps numbered or bulleted, perhaps under a title."""

import itertools
import re
from collections.abc import Iterator, Sequence

from bench._corpus.readers.cells import (
    SILENT,
    SILENT_ROLES,
    ends_a_sentence,
    is_column_name,
    is_text_name,
)
from bench._corpus.readers.prose import CHAPTER, has_several, is_prose
from bench._corpus.readers.reading import Reading, Source, sample, share

_BULLET = r"[-*+•‣◦▪·–]\s+(?:\[[ xX]\]\s+)?"
_MARKER = re.compile(rf"^(?:{_BULLET}|\d{{1,3}}[.)]\s+|\(\d{{1,3}}\)\s+)")
# A sentence could begin with one of these, so they are dropped only where most lines have one.
_LIST_MARKER = re.compile(
    rf"^(?:{_BULLET}|#\d+\s+|\(?[a-z]\)\s+|[a-z]\.\s+|[①-⑳]\s*"
    r"|[#(\[]?\d{1,7}(?:\.\d+)*(?:[.)\]:]{1,2}\s+|[.):]{1,2}(?=[^\W\d])|\s+[-–—]\s+))"
)
_BARE_NUMBER = re.compile(r"^\d{1,7}\s+")
_PERHAPS_AN_ID = re.compile(r"""\d+\s+["“'‘]?[A-Z]|[A-Z]+-?\d+[A-Z]?\s""")
_SECTION = re.compile(
    r"(?i:list|set|part|section|chapter|group|block) #?(?:\d+|[A-Z]|[IVX]+):?"
    rf"|(?:[A-Z\d]\S* ){{1,3}}(?:Sentences|Phrases|Prompts):?|{CHAPTER.pattern}"
)
_HEADING = re.compile(r"#{1,6}(?:\s|$)|//\s|[=-]{3,}$")
_SPEAKER = re.compile(r"^([^\W\d_][\w.'’-]*(?: (?![a-z])[\w.'’()-]+){0,2})(?::(?:\s+|$)|：\s*)")
_MOST_TITLE_LINES = 3
_MOST_TITLE_WORDS = 10


def read_lines(source: Source) -> Reading:
    body = _without_headings([line.strip() for line in source.lines])
    filled = _out_of_cells([line for line in body if line])
    marker, layout = list_marker(filled), "a numbered or bulleted list"
    silent = 0
    if not marker and not source.layout and is_script(source):
        marker, layout, heard = _SPEAKER, "a script, turn by turn", list(_heard(filled))
        filled, silent = heard, len(filled) - len(heard)
    if marker:
        items = _items(filled, marker)
    else:
        layout = "a sentence on each line"
        items = [[_MARKER.sub("", line)] for line in filled[_title_lines(body) :]]
    texts, doubts = [" ".join(item) for item in items], []
    passed_over = {"title or heading": len(source.filled) - sum(map(len, items)) - silent}
    passed_over[SILENT] = silent
    if marker in (_BARE_NUMBER, _SPEAKER):
        passed_over["number or name before a text"] = sum(bool(marker.match(t)) for t in filled)
    count = 0 if marker else sum(bool(_PERHAPS_AN_ID.match(text)) for text in texts)
    if count > max(1, len(texts) / 2):
        doubt = f"{count:,} lines begin with a number or a code, which is spoken."
        doubts.append(f"{doubt} `--corpus-format brackets` would take it for an id.")
    if not source.layout and marker != _SPEAKER and share(has_several, texts) >= 0.5:
        doubts.append("`--corpus-format prose` would split the lines into sentences.")
    return Reading(layout, texts, passed_over, doubts)


def is_script(source: Source) -> bool:
    """Whether speakers take turns. In `Warning: mind the gap`, the label is to be spoken."""
    turns = re.split(r"\n\s*\n", source.text.strip())[1:]  # Wrapped ones are set apart.
    names = [match[1] for line in sample(source.filled) if (match := _SPEAKER.match(line))]
    is_labelled = any(share(_SPEAKER.match, units) >= 0.5 for units in (source.filled, turns))
    if not is_labelled or not any(map(_SPEAKER.match, source.filled[: _MOST_TITLE_LINES + 1])):
        return False
    is_chat = len(set(names)) < len(names) or "user" in map(str.lower, names)
    take_turns = len(set(names)) > 1 and (is_chat or is_prose(source))
    return (take_turns or names[0].startswith("Speaker ")) and not any(map(is_text_name, names))


def _heard(lines: Sequence[str]) -> Iterator[str]:
    speaker = ""
    for line in lines:
        speaker = label[1] if (label := _SPEAKER.match(line)) else speaker
        if speaker.lower() not in SILENT_ROLES:
            yield line


def _without_headings(lines: list[str]) -> list[str]:
    """Blank out comments, underlined headings, rules, and sections such as `List 2`."""
    rules = (n for n, line in enumerate(lines) if re.fullmatch(r"[=-]{3,}", line))
    dropped = {n - 1 for n in rules if n and not ends_a_sentence(lines[n - 1])}
    lines = ["" if n in dropped or _HEADING.match(line) else line for n, line in enumerate(lines)]
    below = {line for above, line in itertools.pairwise(lines) if CHAPTER.fullmatch(above)}
    sections = {line for line in below if not ends_a_sentence(line) and _reads_as_a_title(line)}
    sections.update(filter(_SECTION.fullmatch, lines))
    others = [line for line in lines if line and line not in sections]
    # `List 2` is itself a text where the other lines are few, or have no stops either.
    stand_out = share(ends_a_sentence, others) >= 0.8 or 1 < len(sections) <= len(others) / 3
    if len(others) < len(sections) or not stand_out:
        return lines
    return ["" if line in sections else line for line in lines]


def _out_of_cells(lines: list[str]) -> list[str]:
    """Undo what a spreadsheet adds to one column: empty columns, and quotes around commas."""
    if share(lambda line: re.search(r'[.!?"][,;]+$', line[-100:]), lines) > 0.6:
        lines = [bare for line in lines if (bare := line.rstrip(",;"))]
    some, is_cell = sample(lines), re.compile(r'"(?:[^"]|"")*"').fullmatch
    needing = [line for line in some if "," in line or '""' in line[1:-1]]
    is_csv = share(is_cell, needing) > 0.7 or (len(some) > 1 and all(map(is_cell, some)))
    if is_csv or any(is_cell(line) and '""' in line[1:-1] for line in needing):
        return [line[1:-1].replace('""', '"') if is_cell(line) else line for line in lines]
    return lines


def list_marker(lines: Sequence[str]) -> re.Pattern[str] | None:
    some = [line for line in sample(lines) if not _HEADING.match(line)]
    if share(_LIST_MARKER.match, some) >= 0.5 and (some[2:] or any(map(_MARKER.match, some))):
        return _LIST_MARKER
    # A bare number may be a year or an amount, unless they count up from 1 or before capitals.
    numbered = [line for line in lines[:200] if _BARE_NUMBER.match(line)]
    numbers = [int(line.split()[0]) for line in numbered]
    counts_up = share(bool, [b == a + 1 for a, b in itertools.pairwise(numbers)]) > 0.7
    if not counts_up or len(numbers) * 2 < len(lines[:200]):
        return None
    return _BARE_NUMBER if numbers[0] <= 1 or share(_PERHAPS_AN_ID.match, numbered) >= 0.8 else None


def _items(lines: Sequence[str], marker: re.Pattern[str]) -> list[list[str]]:
    """Return the lines of each item. An unmarked line continues one that has no stop yet."""
    items: list[list[str]] = []
    for line, below in itertools.pairwise([*lines, ""]):
        if marker.match(line):
            items.append([marker.sub("", line)])
        elif items:
            is_open = not ends_a_sentence(items[-1][-1])
            is_apart = not is_open or line.endswith(":") or re.match(r"\W?0*1\D", below)  # Item 1.
            is_short = not ends_a_sentence(line) and line.count(" ") < _MOST_TITLE_WORDS
            is_heading = is_apart and is_short and not line[0].islower() and marker.match(below)
            if not is_heading:
                items.append([*items.pop(), line] if is_open else [line])
    return items


def _title_lines(lines: Sequence[str]) -> int:
    """Count the lines above the first sentence."""
    if len(filled := [line for line in lines if line]) < 2:
        return 0
    top = filled[: _MOST_TITLE_LINES + 1]
    count = next((n for n, line in enumerate(top) if ends_a_sentence(line)), 0)
    if is_column_name(top[0]) and " " not in top[0]:
        return max(count, 1)
    if not count or any(len(line.split()) > _MOST_TITLE_WORDS for line in top[:count]):
        return int(top[0].endswith(":"))
    stops = share(ends_a_sentence, filled[count:])
    is_the_exception = count == 1 and stops == 1 and len(filled) > 3 and len(top[0].split()) <= 5
    gaps = [not above for above, line in itertools.pairwise(lines) if line][-len(filled) + 1 :]
    is_set_apart = gaps[count - 1] and not all(gaps[count : count + 2] or [False])
    are_titles = is_the_exception or is_set_apart or all(map(_reads_as_a_title, top[:count]))
    return count if stops >= 0.8 and are_titles else 0


def _reads_as_a_title(line: str) -> bool:
    long_words = [word for word in line.split() if len(word) > 3]
    is_capitalised = len(line.split()) > 1 and all(not word[0].islower() for word in long_words)
    names_a_list = re.search(r"(?i)\b(sentences|phrases|prompts|corpus|list|chapter)\b", line)
    return line.endswith(":") or bool(names_a_list) or (is_capitalised and len(long_words) > 1)
