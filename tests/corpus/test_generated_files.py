"""Holds the readers to what was written into generated files."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from bench import InputError
from bench._corpus.readers.prose import split_sentences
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


SPOKEN = {
    "**bold** *soft* __low__ ~~gone~~": "bold soft low gone",
    "`a_b*c` x_y_z": "a_b*c x_y_z",
    "[a **link**](http://a.test/b_(c))": "a link",
    "![A map.](m.png) <b>tag</b>": "tag",
    "\\* &amp; 2 * 3 [sic]": "* & 2 * 3 [sic]",
    "<http://a.test>": "http://a.test",
    "**very *much* so**[^1]": "very much so",
    "wrapped\nhere": "wrapped here",
}
FRAMES = ["{}", "> {}", "- [x] {}", "1. - {}", "<div>\n{}\n</div>"]
SILENT = [
    *("# Not this.", "Not this.\n===", "```py\nnot.\n\n# This.\n```", "***\n\n    Not this."),
    *("<!-- Not\n\nthis. -->", "| Not. | b |\n| --- | --- |\n| This. | 2 |"),
    *("[name]: http://a.test", "[^2]: Not this one."),
]


@given(st.lists(st.tuples(*map(st.sampled_from, [list(SPOKEN), FRAMES, SILENT])), min_size=1))
def test_markdown_gives_its_running_text_alone(parts):
    blocks = [f"{frame.format(f'Then {span} ends.')}\n\n{rest}" for span, frame, rest in parts]
    expected = [f"Then {SPOKEN[span]} ends." for span, _, _ in parts]
    assert texts("\n\n".join(blocks), "markdown") == expected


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
