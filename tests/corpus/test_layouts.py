import json
import textwrap

import pytest

from bench import InputError
from bench._corpus import corpus
from bench._corpus.layouts import LAYOUTS as NAMES
from bench._corpus.readers import READERS
from bench._corpus.readers.prose import split_sentences
from sentence_files import ALL, LAYOUTS, A, B, C, as_json_lines, each, read, request, texts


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
        ["Reminder: bring a coat.", "Reminder: lock the door.", "Reminder: call home."],
        ["It takes ~5 minutes.", "Wait 3~4 days.", "See you~"],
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
    assert [sentence.text for sentence in found.sentences] == ALL
    assert "another key (1)" in found.remarks[0]


def test_a_short_first_row_is_no_title():
    for keys in (["farewell", "error", "wait"], ["a2", "a3", "a4"]):
        rows = "".join(f'{key},"{text}"\n' for key, text in zip(keys, ALL, strict=True))
        assert texts(f"greeting,Welcome back\n{rows}") == ["Welcome back", *ALL]
    assert texts(f"a_1|Yes\na_2|{A}\na_3|{B}") == ["Yes", A, B]
    unstopped = "and then " * 8 + "some"
    assert texts(f"Take one|{unstopped}\na_2|{A}\na_3|{B}") == [unstopped, A, B]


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


@pytest.mark.parametrize(
    "pairs",
    [
        [
            ("It is 9 km, or so.", "It is nine kilometres, or so."),
            ("Gate 4 is shut.", "Gate four is shut."),
        ],
        [("7%", "seven percent"), ("1,200", "twelve hundred"), ("No. 5", "number five")],
        [("text", "text"), ("third of May", "3 May"), ('say "ten"', 'say "10"')],
    ],
)
def test_pairs_around_a_tilde_are_asked_about(pairs):
    file, (left, right) = "\n".join(map("~".join, pairs)), zip(*pairs, strict=True)
    with pytest.raises(InputError, match=rf"1 \(“{left[0]}”\), 2 \(“{right[0]}”\).*--text-column"):
        texts(file)
    assert (texts(file, column="1"), texts(file, column="2")) == ([*left], [*right])


TURNS = [f"{A} {B} {C}", f"{C} {A} {B}", f"{B} {C} {A}"]
SCRIPTS = {
    "numbered speakers": "Speaker 1: {}\n\nSpeaker 2: {}\n\nSpeaker 1: {}",
    "one speaker": "Speaker 0: {}\nSpeaker 0: {}\nSpeaker 0: {}",
    "names under a title": "The Early Show\n\nDr. Ames: {}\nBO: {}\nDr. Ames: {}",
    "a turn each": "Anna: {}\n\nBen: {}\n\nCleo: {}",
    "names above turns": "ANNA:\n{}\n\nBEN:\n{}\n\nANNA:\n{}",
    "Markdown": "# Show\n\n**Anna:** {}\n\n**Ben:** {}\n\n**Anna:** {}",
}


@pytest.mark.parametrize("kind", SCRIPTS)
def test_a_script_gives_whole_turns_without_labels(kind):
    assert texts(SCRIPTS[kind].format(*TURNS)) == TURNS


def test_a_wrapped_turn_is_whole_and_labels_are_kept_on_request():
    lines = [f"Speaker {n % 2}: {turn}" for n, turn in enumerate(TURNS)]
    assert texts("\n\n".join(textwrap.fill(line, 35) for line in lines)) == TURNS
    assert texts("\n".join(lines), "lines") == lines
    assert "name before a text (3)" in read("\n".join(lines)).remarks[0]


def test_every_name_of_a_layout_has_one_reader():
    assert sorted(name for reader in READERS for name in reader.names) == sorted(NAMES)
    with pytest.raises(InputError, match="cannot be read as `yaml`"):
        texts(A, "yaml")


def test_a_layout_can_be_chosen():
    assert texts(f"{A} {B}", "lines") == [f"{A} {B}"]
    assert texts(f"{A} {B}\n{C}\n", "prose") == ALL
    assert texts("a_1|Hello there.", "lines") == ["a_1|Hello there."]
    assert texts("Anna, Hello there.\nBen, Good day.", "csv") == ["Hello there.", "Good day."]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[\n "One.",\n {"text": \n}\n,,}', "not valid JSON: .* line 4"),
        ('[{"a": ' * 5000, "nested too deeply"),
        ("{'text': One}", "not valid JSON: .* line 1"),
        ("{}", "holds no sentences"),
        ('{"a":{}}', "no text in it"),
        (json.dumps({"short": [A], "long": [B]}), "several columns.*`short`.*`long`"),
        (json.dumps([{"prompt": A, "notes": [B]}]), "several columns.*`prompt`.*`notes`"),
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


@pytest.mark.parametrize("lines", [["12", "3:45"], ["Say [Kokoro](/kˈOkəɹO/) again."], ["a/b"]])
@pytest.mark.parametrize("sounds", ["wˈʌn tˈu", "wun too three four"])
def test_a_frozen_file_gives_its_text_whatever_that_looks_like(lines, sounds):
    entries = [
        {"text": text, "frozen": {"kokoro": sounds}, "frozen_by": {"kokoro": "misaki"}}
        for text in lines
    ]
    assert texts("\n".join(map(json.dumps, entries))) == lines
