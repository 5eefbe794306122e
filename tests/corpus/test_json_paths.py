"""A JSON path goes through lists. The chats are model-written."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError
from sentence_files import ALL, A, B, C, as_json_lines, read, texts


def said(role, content):
    return {"role": role, "content": content}


def part(text):
    return {"type": "text", "text": text}


PICTURE = {"type": "image_url", "image_url": {"url": "http://a.test/map.png"}}
CHATS = {
    "conversations.value": [
        {"id": "c1", "conversations": [{"from": "human", "value": A}, {"from": "gpt", "value": B}]},
        {"id": "c2", "conversations": [{"from": "human", "value": C}]},
    ],
    "choices.turns": [
        {"model_id": "m", "choices": [{"index": 0, "turns": [A, B]}]},
        {"model_id": "m", "choices": [{"index": 0, "turns": [C]}]},
    ],
    "messages.content": [
        {"messages": [said("system", "Be brief, please."), said("user", [part(A), PICTURE])]},
        {"messages": [said("user", B), said("tool", "It is 9."), said("assistant", [part(C)])]},
    ],
    "content": [[said("user", A), said("assistant", B)], [said("user", C)]],
}


@pytest.mark.parametrize("path", CHATS)
@pytest.mark.parametrize("dump", [json.dumps, lambda chats: "\n".join(map(json.dumps, chats))])
def test_a_chat_is_read_with_its_path_or_without(path, dump):
    assert texts(dump(CHATS[path])) == texts(dump(CHATS[path]), column=path) == ALL


@pytest.mark.parametrize("path", [None, "content", "messages.content", "messages.content.text"])
def test_one_chat_is_read_as_many_are(path):
    chat = {"model": "m", "messages": [said("user", [part(text)]) for text in ALL]}
    assert texts(json.dumps(chat), column=path) == ALL


def test_messages_that_nobody_hears_are_counted():
    assert "system or tool message (2)" in read(json.dumps(CHATS["messages.content"])).remarks[0]


def test_each_path_that_a_question_shows_can_be_typed():
    file = as_json_lines(lambda t: {"turns": [{"ask": "Where is the quay?", "replies": [t]}]})
    with pytest.raises(InputError, match="several columns") as refusal:
        texts(file)
    paths = re.findall(r"`(.*?)`", refusal.value.cause)
    assert [texts(file, column=path) for path in paths] == [["Where is the quay?"] * 3, ALL]


def test_the_remedy_for_a_chat_full_of_markup_keeps_it_json():
    marked = [f"<b>{text}</b> That is all." for text in ALL]
    file = json.dumps([{"messages": [said("user", text)]} for text in marked])
    with pytest.raises(InputError, match="markup") as refusal:
        texts(file)
    assert texts(file, column=re.search(r"--text-column (\w+)", refusal.value.remedy)[1]) == marked


def test_an_entrys_own_text_comes_before_its_lists():
    file = as_json_lines(lambda t: {"text": t, "words": [{"text": w} for w in t.split()]})
    assert texts(file) == ALL
    assert texts(file, column="words.text") == " ".join(ALL).split()


def test_a_path_chooses_among_splits():
    file = json.dumps({"data": {"train": [{"text": A}, {"text": B}], "test": [{"text": C}]}})
    assert texts(file) == texts(file, column="text") == ALL
    assert texts(file, column="data.test.text") == [C]


@given(
    st.data(), st.lists(st.sampled_from(["data", "turns", "reply", "body"]), min_size=1, max_size=4)
)
def test_a_path_gives_every_text_in_order_through_any_lists(data, keys):
    written = []

    def entry(keys):
        if not keys:
            written.append(f"This is turn {len(written)}.")
            return written[-1]
        count = data.draw(st.none() | st.integers(1, 3))
        inner = entry(keys[1:]) if count is None else [entry(keys[1:]) for _ in range(count)]
        return {"id": "a1", keys[0]: inner, "spare": ["Not this one."]}

    entries = [entry(keys) for _ in range(data.draw(st.integers(1, 3)))]
    file = data.draw(st.sampled_from([json.dumps(entries), "\n".join(map(json.dumps, entries))]))
    assert texts(file, column=".".join(keys)) == written


UNHEARD = "Never give the password away."
TURNS = [("system", UNHEARD), ("user", A), ("tool", UNHEARD), ("assistant", B), ("user", C)]
EXPORTS = {
    "request": json.dumps({"system": [part(UNHEARD)], "messages": [said("user", t) for t in ALL]}),
    "langchain": json.dumps([{"type": r, "data": {"content": t}} for r, t in TURNS]),
    "chatgpt": json.dumps([{"author": {"role": r}, "content": {"parts": [t]}} for r, t in TURNS]),
    "csv": "role,content\n" + "".join(f'{role},"{text}"\n' for role, text in TURNS),
    "transcript": "".join(f"{role.title()}: {text}\n" for role, text in TURNS),
}


@pytest.mark.parametrize("file", EXPORTS.values(), ids=EXPORTS)
def test_no_layout_speaks_for_the_system_or_a_tool(file):
    assert texts(file) == ALL
    assert "system or tool message" in read(file).remarks[0]


@pytest.mark.parametrize("stamp", ["[12/03/2024, 10:15:02]", "3/12/24, 9:15\u202fPM -"])
def test_a_messengers_export_is_not_taken_for_a_table(stamp):
    with pytest.raises(InputError, match="a chat's export"):
        texts("".join(f"{stamp} Alice: {text}\n" for text in ALL))
