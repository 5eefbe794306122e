"""Every file here is model-written, in a layout that people keep sentences in."""

import csv
import io
import itertools
import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bench import InputError
from bench._corpus import corpus
from bench._corpus.prose import split_sentences

A = "The café opens at nine, or a little after."
B = "Did Dr. Okafor bring the 1,200 tickets?"
C = "Turn left; then keep going."
ALL = [A, B, C]


def read(text, layout=None, column=None):
    return corpus._from_text("mine", text, layout, column)


def texts(text, layout=None, column=None):
    return [sentence.text for sentence in read(text, layout, column).requests]


def each(pattern, top=""):
    return top + "".join(pattern.format(n=n, t=t) + "\n" for n, t in enumerate(ALL, 1))


def as_json_lines(make):
    return "".join(json.dumps(make(text)) + "\n" for text in ALL)


def request(text):
    return {"model": "tts-1", "voice": "alloy", "input": text, "instructions": "Speak up, please."}


LAYOUTS = {
    "lines": each("{t}"),
    "lines with blank ones": each("\n{t}\n  "),
    "lines, indented by tabs": each("\t{t}\t"),
    "lines under a title": each("{t}", "Morning Announcements\n"),
    "lines under a title and a gap": each("{t}", "for the demo\n\n"),
    "lines under an underlined title": each("{t}", "demo\n====\n"),
    "lines under a comment": each("{t}", "# Taken from the kiosk.\n"),
    "numbered under a title": each(" {n}. {t}", "List 1\n"),
    "numbered under an introduction": each("{n}) {t}", "Read these aloud.\n\n"),
    "numbered in sections": f"List 1\n1. {A}\n2. {B}\n\nList 2\n1. {C}\n",
    "numbered and wrapped": f"1. The café opens at nine,\n   or a little after.\n2. {B}\n3. {C}\n",
    "numbered with tabs": each("{n}.\t{t}", "My list\n"),
    "numbered tightly": each("{n}.{t}"),
    "lines under a short title": each("{t}", "My test set\n"),
    "lines with empty columns": each("{t};;"),
    "short ids": each("s{n} {t}"),
    "CSV with a total": each('{n},"{t}"', "id,text\n") + "Total,3\n",
    "CSV with an unopened quote": f'id,text\n1,{A}"\n2,"{B}"\n3,{C}"\n',
    "numbered barely": each("{n} {t}"),
    "numbered with colons": each("{n}: {t}"),
    "numbered in brackets": each("[{n}] {t}"),
    "numbered with dashes": each("{n} - {t}"),
    "bullets under a heading": each("- {t}", "# Prompts\n\n"),
    "prose on one line": " ".join(ALL),
    "prose, wrapped": textwrap.fill(" ".join(ALL), 50),
    "prose under a title": "A Day Out\n\n" + textwrap.fill(" ".join(ALL), 60),
    "Markdown": "---\ntitle: Out\n---\n# A day\n\nThe **café** opens at [nine](http://a.test/9), "
    f"or a little after. {B}\n\n```sh\nmake it.\n```\n\n![A map.](map.png)\n\n> {C}\n",
    "Markdown with a table": f"# A day\n\n{A} {B}\n\n| a | b |\n| --- | --- |\n"
    + "| One of them. | 2 |\n" * 9
    + f"\n{C}\n",
    "a Markdown table": each("| {n} | {t} |", "| id | text |\n| --: | --- |\n"),
    "CSV": each('{n},"{t}",anna', "id,text,speaker\n"),
    "CSV without a header": each('clips/{n}.wav,"{t}"'),
    "CSV with the text first": each('"{t}",{n}'),
    "CSV with one column": f'sentence\n"{A}"\n"{B}"\n{C}\n',
    "CSV with one column and no header": f'"{A}"\n"{B}"\n{C}\n',
    "CSV with unknown names": each('{n},"{t}"', "Nr,Was gesagt wird\n"),
    "CSV with only words for names": each('Anna Berg,"{t}"', "wer,was\n"),
    "CSV with an index column": each('{n},"{t}"', ",Text\n"),
    "CSV without quotes": each("{n},{t},anna", "id,text,speaker\n"),
    "CSV without quotes or header": each("{n},{t}"),
    "CSV with more columns than names": each('{n},"{t}",anna', "id,text\n"),
    "CSV with spaces": each('{n}, "{t}", anna', "id, text, speaker\n"),
    "CSV with spaces and no quotes": each("{n}, {t}"),
    "CSV with titles and blank rows": each(
        '{n},"{t}",\n,,', 'Kiosk export,,\nMade:,"Monday, in a hurry",\n,,\nid,text,notes\n'
    ),
    "CSV with a title and no header": each('{n},"{t}"', "Kiosk export\n"),
    "CSV with a line break": 'id,text\n1,"The café opens at nine,\nor a little after."'
    f'\n2,"{B}"\n3,{C}',
    "CSV with an unclosed quote": f'id,text\n1,"{A}\n2,"{B}"\n3,{C}\n',
    "CSV with two unclosed quotes": f'id,text\n1,"{A}\n2,"{B}"\n3,"{C}\n',
    "CSV from two files": f'id,text\n1,"{A}"\nid,text\n2,"{B}"\n3,{C}\n',
    "CSV beside phonemes": each('"{t}",ðə kæfˈA ˈOpᵊnz æt nˈIn.'),
    "semicolons": each('{n};"{t}";0,5', "sep=;\nid;text;length\n"),
    "semicolons without quotes": each("{n};{t}", "id;text\n"),
    "TSV": each(
        "s{n}\tclip_{n}.mp3\t{t}\t2\t\tUnited States English",
        "who\tpath\tsentence\tup\tage\taccent\n",
    ),
    "TSV with a line break": each("u{n}\t{t}").replace(A, '"' + A.replace(" or", "\nor") + '"'),
    "TSV without a header": each("utt_{n}\t{t}"),
    "pipes, raw and normalised": f"a-1|{A}|{A}\na-2|{B.replace('Dr.', 'Dr')}|{B}\na-3|{C}|{C}",
    "pipes with a speaker": each("wavs/p{n}/{n}.wav|{n}|{t}"),
    "pipes with a name and a language": each("{n}.wav|Anna Berg|EN|{t}"),
    "pipes with a prompt": each("u{n}|This is how I sound.|prompts/{n}.wav|{t}"),
    "pipes, some with a prompt": f"u1|I sound like this.|p/1.wav|{A}|o/1.wav\nu2|||{B}\nu3|||{C}",
    "Festival": each('( talk_a000{n} "{t} " )'),
    "Sphinx": each("<s> {t} </s> (talk_{n})"),
    "bracketed ids": each("[talk_{n}] {t}"),
    "Kaldi": each("19-198-000{n} {t}"),
    "subtitles": each("{n}\n00:00:0{n},000 --> 00:00:0{n},900\n<i>{t}</i>\n"),
    "JSON strings": json.dumps(ALL, indent=1),
    "JSON with slips": "// Mine\n" + json.dumps(ALL).replace("]", ",\n]"),
    "JSON in a fence": f"```json\n{json.dumps(ALL)}\n```\n",
    "JSON objects": json.dumps([{"id": "a1", "line": text} for text in ALL]),
    "JSON, wrapped": json.dumps({"tags": ["a"], "data": {"rows": [{"text": t} for t in ALL]}}),
    "JSON strings, wrapped": json.dumps({"name": "My own list", "sentences": ALL}),
    "JSON by id": json.dumps({f"u{n}": text for n, text in enumerate(ALL)}),
    "JSON objects by id": json.dumps({t[:3]: {"text": t, "ids": [1, 2, 3, 4]} for t in ALL}),
    "JSON rows": json.dumps([[f"{n}.wav", text] for n, text in enumerate(ALL)]),
    "JSON Lines": as_json_lines(lambda text: {"text": text, "phonemes": ["ð", "ə"]}),
    "JSON Lines of strings": as_json_lines(lambda text: text).replace("\\u00e9", "é"),
    "JSON Lines, cut short": as_json_lines(request) + '{"model": "tts-1", "inp',
    "a log of requests": as_json_lines(request),
    "a log with prefixes": as_json_lines(request).replace('{"m', '12:00:01 INFO {"m'),
    "a text log": each("2025-01-01 10:00:0{n} INFO {t}"),
    "a text log with only times": each("2025-01-01T10:00:0{n}Z {t}"),
    "a text log with a logger": each("2025-01-01 10:00:0{n},123 - tts - INFO - {t}")
    + "2025-01-01 10:00:09,123 - tts - ERROR - It broke.",
    "a text log with fields": each('INFO 200 OK\nINFO voice=af input="{t}" ms=3'),
    "a log that is mostly not JSON": "".join(
        f"INFO: it began\nINFO 200 OK\nINFO body {json.dumps(request(t))} 3ms\n" for t in ALL
    ),
    "a log of Python's reprs": "".join(f"INFO body {request(t) | {'x': None}}\n" for t in ALL),
    "a log with nested routes": as_json_lines(
        lambda t: {"request": {"url": "/v1/audio/speech", "body": request(t)}}
    )
    + json.dumps({"request": {"url": "/v1/embeddings", "body": {"input": "Never spoken."}}}),
    "CSV with times": each('2025-01-01 10:00:0{n} UTC,"{t}"'),
    "JSON in splits": json.dumps({"train": [{"text": A}, {"text": B}], "test": [{"text": C}]}),
    "JSON by length": json.dumps({"short": [A], "long": [B, C]}),
    "JSON in groups": json.dumps(
        [{"name": "first list of them", "sentences": [A, B]}, {"name": "b", "sentences": [C]}]
    ),
    "lines in sections": f"List 1\n{A}\n{B}\n\nList 2\n{C}\n",
    "numbered barely from 11": each("1{n} {t}"),
    "numeric ids": each("10{n}234 {t}"),
    "TIMIT": each("0 4{n}797 {t}"),
    "a log of bodies as strings": as_json_lines(lambda t: {"body": json.dumps(request(t))}),
    "a gateway's log": as_json_lines(lambda t: {"url": "/v1/audio/speech", "body": request(t)})
    + json.dumps({"url": "/v1/embeddings", "body": {"input": "Never spoken."}}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_sentences_and_nothing_else(name):
    assert texts(LAYOUTS[name]) == ALL


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, please.", "No, thank you.", "Well, maybe."],
        ["Hello, world", "Yes, it is a fine day.", "No, it is not at all."],
        ["Text, please.", "Name, rank and number."],
        ["1,000 people came.", "2,500 stayed at home."],
        ["1984 was a cold year.", "1985 was not.", "1986 was."],
        ["3 ducks swam by.", "4 geese followed."],
        ["We met in May, 1999", "We left in June", "It rained"],
        [
            "turn on the lights in the kitchen and hall",
            "what is the weather like in the hills today",
        ],
        ["Turn left", "The road is closed.", "Go back."],
        ["[laughs] That was close.", "[sighs] Here we go."],
        ['"Stop," she said, "and listen."', '"Why?" he asked.'],
        ["Hello there. It is late. Go home.", "Good morning. It is early. Get up."],
        ["I came; I saw.", "We tried; we failed."],
        ["Press A|B to go on.", "That is all.", "Thank you."],
        ["That is all.", "Press A|B to go on."],
        ["B12 is a vitamin.", "B6 is too."],
        ["Tone 1.", "Tone 2."],
        ["#1 fan of yours here.", "Hello there.", "How are you?"],
        ["Hello"],
        ["Welcome to Acme", "Press one for sales", "Press two for support", *ALL, "Goodbye."],
        ["BA2490 is now boarding.", "LH123 has been delayed.", "AF1680 is cancelled."],
        ["10:30:00 is when we meet.", "09:15:00 is too early."],
        ["WARNING: the doors are closing.", "ERROR: try again."],
    ],
)
def test_plain_lines_that_resemble_a_layout_stay_as_they_are(lines):
    assert texts("\n".join(lines) + "\n") == lines


def test_quotes_in_a_data_set_are_literal_and_swallow_nothing():
    rows = ['"It was late, and', 'we went home," he said.', '"Good."']
    for delimiter in "|\t":
        assert texts("\n".join(f"a_{n}{delimiter}{t}" for n, t in enumerate(rows))) == rows


def test_a_bar_inside_the_last_column_does_not_cut_it():
    assert texts(each("a_{n}|{t}") + "a_4|Press A|B now.") == [*ALL, "Press A|B now."]


def test_a_large_file_with_blank_lines_is_judged_by_its_text():
    assert (
        len(
            texts("\n" + as_json_lines(request).replace("\n", "\n\n").replace('{"m', 'I {"m') * 300)
        )
        == 900
    )


@pytest.mark.parametrize(
    "cell",
    [
        "Your order shipped.\nThe total is 1,200 dollars.\nThank you.",
        "Dear Sam,\nThanks for the note.\nBest,\nAl",
        "Line,\n" * 80 + "End.",
    ],
    ids=["tight", "trailing", "long"],
)
@pytest.mark.parametrize("top", ["id,text,voice\n", ""])
def test_a_quoted_cell_keeps_all_its_lines(cell, top):
    table = f'{top}1,"{cell}",af\n2,"{A}",af\n3,"{B}",af\n'
    assert texts(table) == [" ".join(cell.split()), A, B]
    assert "several lines" in " ".join(read(table).remarks)


def test_text_that_lacks_a_stop_is_not_always_a_heading():
    wrapped = ["We flew from London to", "New York and then went on to", "Boston by train."]
    assert texts("1. " + "\n".join(wrapped) + f"\n2. {A}\n3. {B}\n4. {C}") == [
        " ".join(wrapped),
        *ALL,
    ]
    said = ["He looked up and said:", "“I was going to—”"]
    assert texts("\n\n".join(["A Day Out", " ".join(ALL), *said]), "prose") == [*ALL, *said]


def test_numbers_that_may_be_ids_are_spoken_with_a_remark_or_dropped_on_request():
    streets = "221 Baker Street.\n10 Downing Street.\n"
    assert texts(streets) == streets.splitlines()
    assert "2 lines begin with a number" in read(streets).remarks[0]
    assert texts(streets, "brackets") == ["Baker Street.", "Downing Street."]


def test_a_logs_repeats_and_quotes_survive_its_prefixes():
    assert read(each("2025-01-01 10:00:0{n} INFO Hello there.")).duplicates == 2
    quoted = ["It's here.", 'Say "None".', 'It\'s "both".', "A \\ B."]
    assert texts("\n".join(f"INFO { {'input': text} }" for text in quoted)) == quoted


def test_a_list_that_is_not_read_is_counted():
    found = read(json.dumps({"sentences": ALL, "spare": ["Not this one."]}))
    assert "another list (1)" in found.remarks[0]


def test_a_short_first_row_is_no_title():
    for keys in (["farewell", "error", "wait"], ["a2", "a3", "a4"]):
        rows = "".join(f'{key},"{text}"\n' for key, text in zip(keys, ALL, strict=True))
        assert texts(f"greeting,Welcome back\n{rows}") == ["Welcome back", *ALL]
    assert texts(f"a_1|Yes\na_2|{A}\na_3|{B}") == ["Yes", A, B]


def test_an_ambiguity_is_named_and_a_column_settles_it():
    table = "id,question,answer\n1,Where is the station?,Go down the hill.\n"
    with pytest.raises(InputError, match=r"`question` \(“Where.*`answer` \(“Go.*--text-column"):
        texts(table)
    assert texts(table, column="Answer") == texts(table, column="3") == ["Go down the hill."]
    with pytest.raises(InputError, match=r"no single column `reply`\. It has `id`"):
        texts(table, column="reply")
    log = json.dumps({"a": {"text": "Where is it?"}, "b": {"text": "Down the hill."}}) + "\n"
    with pytest.raises(InputError, match=r"`a\.text`.*`b\.text`"):
        texts(log * 2)
    assert texts(log * 2, column="b.text") == ["Down the hill."] * 2


def test_a_layout_can_be_chosen():
    assert texts(f"{A} {B}", "lines") == [f"{A} {B}"]
    assert texts(f"{A} {B}\n{C}\n", "prose") == ALL
    assert texts("a_1|Hello there.", "lines") == ["a_1|Hello there."]
    assert texts("Anna, Hello there.\nBen, Good day.", "csv") == ["Hello there.", "Good day."]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[\n "One.",\n {"text": \n}\n,,}', "not valid JSON: line 4"),
        ('[{"a": ' * 5000, "nested too deeply"),
        ("{'text': One}", "not valid JSON: line 1"),
        ("{}", "holds no sentences"),
        ('{"a":{}}', "holds no sentences"),
        (json.dumps({"short": [A], "long": [B]}), "several columns.*`short`.*`long`"),
        (json.dumps([{"prompt": A, "notes": [B]}]), "several keys.*`notes`, `prompt`"),
        (each("2025-01-01 10:00:0{n} INFO voice=af {t}"), "cannot be told from the other fields"),
        ("1,2\n3,4\n", "no column that looks like text"),
        ("id,text,who\n1,,Anna\n", "holds no sentences"),
        ("id,speaker\n1,Anna\n", "no column that looks like text"),
        ("id,text\n", "no rows below its header"),
        ("...\n🙂🙂\n", "2 with no letter or digit"),
        ("\n" * (corpus.MAX_LINES + 1), "over 1,000,000 lines"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, named):
    with pytest.raises(InputError, match=named):
        texts(text)


def test_what_is_left_out_is_counted():
    found = read(f"1. {A}\n2. ?!\n3. {'la ' * 4000}\n4. {A}\nPart two\n5. {B}\n6. {A}")
    assert [sentence.text for sentence in found.sentences] == [A, B]
    assert found.repeat_rate == 0.5
    remarks = " ".join(found.remarks)
    for count in ("heading (1)", "1 with no letter", "1 of over 10,000", "rate of 50.0%"):
        assert count in remarks


def test_sentences_end_where_a_reader_would_stop():
    sentences = [
        "Mr. J. Hale paid $3.50 at 4 p.m. on Main St. near No. 7.",
        '"Is it far?" she asked.',
        "So did I.",
        "It is, e.g. Tuesday, far (very far).",
        "Wait… what?",
        "好。",
    ]
    assert split_sentences(" ".join(sentences)) == sentences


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
