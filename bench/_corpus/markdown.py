"""Markdown's running text, without its headings, code, tables, addresses and markup.

markdown-it is more exact, but takes over ten seconds for 100,000 lines. The tests hold this to it.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bench._corpus.lines import is_list
from bench._corpus.prose import is_prose, is_wrapped, split_sentences
from bench._corpus.reading import Reading, share

_LINES_TO_JUDGE = 2000
_HEADING = re.compile(r" {0,3}#{1,6}(?: |$)")
_FENCE = re.compile(r"\s*(`{3,20}(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r" {0,3}\|? ?:?-{3,}:? ?\|")
_UNDERLINE = re.compile(r"=+|-+")
_NO_TEXT = re.compile(r"[-*_ ]*$|\[[^\]]+\]: ")
"""A blank line, a rule, or a link's address."""
_QUOTE_MARKS = re.compile(r"(?: {0,3}> ?)*")
_ITEM = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s+(?:\[[ xX]\] )?")
_FRONT_MATTER = re.compile(r"\A\s*---\n(?:[\w-]+:.*\n|[ \t-].*\n)+?---\n")

_TARGET = r"(?:\((?:[^()]|\([^()]*\)){0,2000}\)|\[[^\[\]]*\])"
_INLINE = re.compile(
    r"\\(?P<escaped>[^\w\s]|_)|`{1,3}(?P<code>[^`]+)`{1,3}|<(?P<address>https?://[^\s<>]+)>"
    rf"|!\[[^\[\]]*\]{_TARGET}|\[(?P<link>[^\[\]]*)\]{_TARGET}|\[\^\w+\]|</?[A-Za-z][^<>]*>"
    r"|(?P<sign>\*{1,3}|~~|(?<!\w)_{1,3})(?P<stressed>[^\s*_~].{0,500}?)(?<!\s)(?P=sign)"
)
_TELLTALE = re.compile(
    r"\]\([^\s()]*[./#][^\s()]*\)|\*\*\w|`[^`]+`|(?<![\w*])[*_]\w[^*_]*[*_](?!\w)"
)


def is_markdown(lines: Sequence[str]) -> bool:
    """A plain list under a heading is not counted: its items are kept whole."""
    start = [line[:1000] for line in lines[:_LINES_TO_JUDGE]]
    marked = [_TELLTALE.search(line) for line in start if line.strip()]
    if any(map(_FENCE.match, start)) or has_table_among_prose(start):
        return True
    if not any(map(_HEADING.match, start)):
        return share(marked) >= 0.3 or (any(marked) and is_prose(start))
    if any(marked) or any(line.startswith(("> ", "<!--")) for line in start):
        return True
    body = [line for line in start if not _HEADING.match(line)]
    unmarked = [line for line in body if line[:1].isalpha()]
    several = [len(split_sentences(line)) > 1 for line in unmarked]
    has_paragraphs = (is_wrapped(body) or share(several) >= 0.3) and len(unmarked) > is_list(body)
    return has_paragraphs or bool(_FRONT_MATTER.match("\n".join(start[:50])))


def has_table_among_prose(lines: Sequence[str]) -> bool:
    start = lines[:_LINES_TO_JUDGE]
    others = " ".join(line for line in start if "|" not in line and not _HEADING.match(line))
    return any(map(_TABLE_RULE.match, start)) and len(split_sentences(others)) > 1


def read_markdown(text: str) -> Reading:
    texts, passed_over = [], Counter[str]()
    for kind, lines in _blocks(_FRONT_MATTER.sub("", text).split("\n")):
        if kind == "paragraph":
            texts += split_sentences(html.unescape(_without_markup(" ".join(lines))))
        elif kind:
            passed_over[kind] += 1
    return Reading("Markdown, split into sentences", texts, dict(passed_over))


def _blocks(lines: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each block's kind and lines. A list's items are paragraphs."""
    kind, held, closer, is_in_list = "", list[str](), "", False
    for raw in lines:
        unquoted = _QUOTE_MARKS.sub("", raw, count=1) if ">" in raw else raw
        line = unquoted.strip()
        if closer:
            closer = "" if closer in line else closer
        elif kind == "paragraph" and not is_in_list and _UNDERLINE.fullmatch(line):
            kind = "heading"
        elif kind == "paragraph" and _TABLE_RULE.match(line):
            yield kind, held[:-1]
            kind = "table"
        elif kind == "table" and "|" in line:
            continue
        else:
            item = _ITEM.match(line)
            is_indented = unquoted.startswith(("    ", "\t")) and not is_in_list
            starts, closer = _opened_by(line, is_code=is_indented and kind != "paragraph")
            if kind == starts == "paragraph" and not item:
                held.append(line.removesuffix("\\"))
                continue
            yield kind, held
            kind, held = starts, [line[item.end() :] if item else line.removesuffix("\\")]
            is_in_list = bool(item) or (is_in_list and not unquoted[:1].strip())
    yield kind, held


def _opened_by(line: str, *, is_code: bool) -> tuple[str, str]:
    """Return the kind of block that a line begins, and the mark that must come to end it."""
    if _NO_TEXT.match(line):
        return "", ""
    if is_code:
        return "line of code", ""
    if fence := _FENCE.match(line):
        return "block of code", fence[1]
    if line.startswith("<!--"):
        return "", "" if "-->" in line else "-->"
    return "heading" if _HEADING.match(line) else "paragraph", ""


def _without_markup(text: str) -> str:
    def words(match: re.Match[str]) -> str:
        if inner := match["link"] or match["stressed"]:
            return _without_markup(inner)
        return match["escaped"] or match["code"] or match["address"] or ""

    return _INLINE.sub(words, text)
