"""Markdown's running text, without its headings, code, tables, addresses and markup."""

import itertools
import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt

from bench._corpus.lines import is_list
from bench._corpus.prose import is_prose, is_wrapped, split_sentences
from bench._corpus.reading import Reading, share

_LINES_TO_JUDGE = 2000
_HEADING = re.compile(r" {0,3}#{1,6} ")
_TABLE_RULE = re.compile(r" {0,3}\|? ?:?-{3,}:? ?\|")
_BLOCK = re.compile(rf" {{0,3}}(?:```|~~~|> |<!--)|{_TABLE_RULE.pattern}")
_INLINE = re.compile(r"\]\([^\s()]*[./#][^\s()]*\)|\*\*\w|`[^`]+`|(?<![\w*])[*_]\w[^*_]*[*_](?!\w)")
_MAY_HAVE_MARKUP = re.compile(r"[\[<*_`&\\~]")
_FRONT_MATTER = re.compile(r"\A\s*---\n(?:[\w-]+:.*\n|[ \t-].*\n)+?---\n")


def is_markdown(lines: Sequence[str]) -> bool:
    """A plain list under a heading is not counted: its items are kept whole."""
    start = [line[:1000] for line in lines[:_LINES_TO_JUDGE]]
    filled = [line for line in start if line.strip()]
    inline = [_INLINE.search(line) for line in filled]
    has_blocks = any(map(_BLOCK.match, filled)) or bool(_FRONT_MATTER.match("\n".join(start[:50])))
    if not any(map(_HEADING.match, filled)):
        has_fence = any(line.startswith("```") for line in filled)
        return (
            has_fence
            or has_table_among_prose(start)
            or share(inline) >= 0.3
            or (any(inline) and is_prose(start))
        )
    body = [line for line in start if not _HEADING.match(line)]
    unmarked = [line for line in body if line[:1].isalpha()]
    has_paragraphs = (
        is_wrapped(body) or share([len(split_sentences(u)) > 1 for u in unmarked]) >= 0.3
    )
    return has_blocks or any(inline) or (has_paragraphs and len(unmarked) > is_list(body))


def has_table_among_prose(lines: Sequence[str]) -> bool:
    start = lines[:_LINES_TO_JUDGE]
    others = " ".join(line for line in start if "|" not in line and not _HEADING.match(line))
    return any(map(_TABLE_RULE.match, start)) and len(split_sentences(others)) > 1


def read_markdown(text: str) -> Reading:
    # Inline markup is parsed only where there may be some, which saves most of the time.
    inline = MarkdownIt().enable("strikethrough")
    blocks = MarkdownIt().enable("table").disable("inline")
    tokens = blocks.parse(_FRONT_MATTER.sub("", text))
    paragraphs = (
        token.content
        for before, token in itertools.pairwise(tokens)
        if before.type == "paragraph_open"
    )
    texts = [
        sentence
        for paragraph in paragraphs
        for sentence in split_sentences("".join(_words(paragraph, inline)))
    ]
    kinds = {"heading_open": "heading", "table_open": "table", "fence": "block of code"}
    passed_over = {name: sum(t.type == kind for t in tokens) for kind, name in kinds.items()}
    return Reading("Markdown, split into sentences", texts, passed_over)


def _words(paragraph: str, parser: MarkdownIt) -> Iterator[str]:
    if not _MAY_HAVE_MARKUP.search(paragraph):
        yield paragraph.replace("\n", " ")
        return
    (parsed,) = parser.parseInline(re.sub(r"^\[[ xX]\] ", "", paragraph))
    for token in parsed.children or ():
        if token.type in ("text", "code_inline"):
            yield token.content
        elif token.type in ("softbreak", "hardbreak"):
            yield " "
