"""Markdown's running text, without its headings, code, tables, addresses and markup."""

import itertools
import re
from collections import Counter

from bench._corpus.readers.lines import is_script, list_marker, read_lines
from bench._corpus.readers.prose import has_several, is_prose, is_wrapped, split_sentences
from bench._corpus.readers.reading import Reading, Source, share

_LINES_TO_JUDGE = 1000
_HEADING = re.compile(r" {0,3}#{1,6}(?: |$)")
_FENCE = re.compile(r"\s*(`{3,20}(?!.*`)|~{3,})")
_TABLE_RULE = re.compile(r" {0,3}\|? ?:?-{3,}:? ?\|")
_INLINE_MARKUP = re.compile(
    r"\]\([^\s()]*[./#][^\s()]*\)|\*\*\w|`[^`]+`|(?<![\w*])[*_]\w[^*_]*[*_](?!\w)"
)
# markdown-it parses none of these extensions: front matter, check boxes and footnotes.
FRONT_MATTER = re.compile(r"\A\s*---\n[\w-]+:.*\n(?:[\w-]+:.*\n|[ \t#-].*\n|\n){0,200}?---\n")
_BOX_OR_FOOTNOTE = re.compile(r"(?s)^\[[ xX]\] |^\[\^\w+\]: .*|\[\^\w+\]")
_SKIPPED = {"heading_open": "heading", "table_open": "table", "fence": "code", "code_block": "code"}
_SPOKEN_AS = {"softbreak": "\n", "hardbreak": "\n", "image": "", "html_inline": ""}


def is_markdown(source: Source) -> bool:
    """A plain list under a heading does not count, so that its items are kept whole."""
    start = [line[:1000] for line in source.lines[:_LINES_TO_JUDGE]]
    marked = share(_INLINE_MARKUP.search, [line for line in start if line.strip()])
    has_blocks = any(map(_FENCE.match, start)) or has_table_among_prose(source)
    if has_blocks or FRONT_MATTER.match(source.text):
        return True
    if not any(map(_HEADING.match, start)):
        return marked >= 0.3 or (marked > 0 and is_prose(source))
    if marked or any(line.startswith(("> ", "<!--")) for line in start):
        return True
    body = [line for line in start if not _HEADING.match(line)]
    plain = [line for line in body if line[:1].isalpha()]
    has_paragraphs = is_wrapped(body) or share(has_several, plain) >= 0.3
    least = 2 if list_marker(Source("\n".join(body)).filled) else 1  # It may have an introduction.
    return has_paragraphs and len(plain) >= least


def has_table_among_prose(source: Source) -> bool:
    start = source.lines[:_LINES_TO_JUDGE]
    others = " ".join(line for line in start if "|" not in line and not _HEADING.match(line))
    return any(map(_TABLE_RULE.match, start)) and has_several(others)


def read_markdown(source: Source) -> Reading:
    from markdown_it import MarkdownIt

    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens, paragraphs = parser.parse(FRONT_MATTER.sub("", source.text)), []
    for token, following in itertools.pairwise([*tokens, *tokens[:1]]):
        if token.type in ("paragraph_open", "html_block"):
            inline = parser.parseInline(token.content)[0] if token.content else following
            words = "".join(_SPOKEN_AS.get(s.type, s.content) for s in inline.children or ())
            paragraphs.append(_BOX_OR_FOOTNOTE.sub("", words))
    if is_script(plain := Source("\n\n".join(paragraphs))):
        return read_lines(plain)
    texts = [sentence for paragraph in paragraphs for sentence in split_sentences(paragraph)]
    passed_over = Counter(_SKIPPED[token.type] for token in tokens if token.type in _SKIPPED)
    return Reading("Markdown, split into sentences", texts, passed_over)
