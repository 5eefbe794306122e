"""Holds the readers to other writers and parsers, on generated files."""

import csv
import io
import itertools

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bench import InputError
from bench._corpus.prose import split_sentences
from sentence_files import texts

words = st.sampled_from(["the", "old", "mill,", "ran;", '"dry"', "café", "12", "it's", "a|b"])
sentences = st.lists(words, min_size=3, max_size=8).map(lambda w: f"Then {' '.join(w)}.")


@given(
    st.lists(sentences, min_size=2, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.permutations(["id", "text", "path"]),
    st.booleans(),
)
def test_whatever_a_csv_writer_writes_reads_back(listed, delimiter, quoting, names, has_header):
    file = io.StringIO()
    writer = csv.DictWriter(file, names, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    if has_header:
        writer.writeheader()
    writer.writerows({"id": n, "text": t, "path": f"a/{n}.wav"} for n, t in enumerate(listed))
    assert texts(file.getvalue()) == listed


@given(st.lists(sentences, min_size=1, max_size=6))
def test_splitting_prose_loses_nothing(listed):
    assert split_sentences(" ".join(listed)) == listed


spans = st.sampled_from(
    [
        *("plain", "**bold**", "*soft*", "__low__", "***both***", "~~gone~~", "`a_b*c`", "x_y_z"),
        *("[a **link**](http://a.test/b_(c))", "![A map.](m.png)", "<b>tag</b>", "\\*", "&amp;"),
        *("2 * 3", "<http://a.test>", "[sic]", "**very *much* so**", "\nwrapped"),
    ]
)
paragraphs = st.lists(spans, min_size=1, max_size=4).map(lambda s: f"Then {' '.join(s)} ends.")
blocks = st.one_of(
    paragraphs,
    paragraphs.map("> {}".format),
    paragraphs.map("- {0}\n    - {0}\n\n  {0}\n\n1. {0}\n\nAfter it.".format),
    st.sampled_from(
        [
            *("# Not this.", "Not this.\n===", "```py\nnot.\n\n# This.\n```", "    Not this."),
            *("<!-- Not\n\nthis. -->", "| Not. | b |\n| --- | --- |\n| This. | 2 |", "* * *"),
            "[name]: http://a.test",
        ]
    ),
)


@given(st.lists(blocks, max_size=5))
def test_markdown_is_read_as_a_commonmark_parser_reads_it(listed):
    document = "\n\n".join(["First.", *listed])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(document)
    expected = [
        "".join(
            {"softbreak": " ", "image": "", "html_inline": ""}.get(c.type, c.content)
            for c in token.children
        )
        for before, token in itertools.pairwise(tokens)
        if before.type == "paragraph_open"
    ]
    assert texts(document, "markdown") == [" ".join(text.split()) for text in expected]


pieces = st.sampled_from(
    [*'\n\n,;|\t"[]{}():#-* ', "text", "1", "1.", "Go on.", "a_1", '"text"', "```", "\\ud800"]
)


@given(
    st.lists(pieces, max_size=25).map("".join),
    st.sampled_from([None, None, None, "csv", "pipe", "json", "markdown", "prose", "brackets"]),
    st.sampled_from([None, None, "2"]),
)
def test_any_text_is_read_or_refused(text, layout, column):
    try:
        found = texts(text, layout, column)
    except InputError as error:
        assert error.remedy
    else:
        assert all(line.encode() and line == line.strip() for line in found)
