"""What is not clearly speech is refused, or asked about. The files are model-written."""

import json

import pytest

from bench import InputError
from sentence_files import ALL, A, as_json_lines, each, read, texts

CHATTER = ["Loaded 3 voices", "Cleaned a piece: 'Hello there.'", "Ready.", "Sent 2 chunks in 41 ms"]
NOT_SPEECH = {
    "an HTML page": each("<p>{t}</p>", "\n<!DOCTYPE html>\n"),
    "XML or SSML": each("{t}", "<speak>\n") + "</speak>",
    "word processor's file": "{\\rtf1\\ansi " + A + "}",
    "Git LFS pointer.*git lfs pull": "version https://git-lfs.github.com/spec/v1\nsize 9\n",
    "HTML or XML markup": each("<li>{t}</li>", "<ul>\n"),
    "an access log": each('::1 - - [02/May/2025:09:00:0{n} +0000] "GET /health HTTP/1.1" 200 2'),
    "pinyin": each("a{n}.wav\t你 ni3 好 hao3 吗 ma5"),
    "ids or file names.*tab": each("A0{n}-The bus is late."),
    "ids or file names": each("clips/{n}.wav"),
    "settings or code": each("- id: {n}\n  text: {t}"),
}


@pytest.mark.parametrize("named", NOT_SPEECH)
def test_what_is_not_speech_is_named_and_read_only_on_request(named):
    with pytest.raises(InputError, match=named):
        texts(NOT_SPEECH[named])
    assert texts(NOT_SPEECH[named], "lines")


@pytest.mark.parametrize(
    "line",
    [
        "09:00:01 | INFO | engine:12 | {}",
        "2025-01-01 09:00:01 INFO {}",
        "tts-1  | INFO:     {}",
        "<6>May 2 tts[7] DEBUG {}",
        '{{"level": "info", "message": "{}"}}',
    ],
)
def test_a_servers_own_messages_are_refused_in_any_layout(line):
    with pytest.raises(InputError, match=r"a log's own messages.*JSON with an `input`"):
        texts("\n".join(map(line.format, CHATTER)))


def test_a_few_odd_texts_are_spoken_with_a_remark():
    found = read(each("{t}") + "Close it with </div>.")
    assert len(found.sentences) == 4
    assert "HTML or XML markup" in found.remarks[0]


def test_what_the_file_calls_its_text_is_not_doubted():
    log = as_json_lines(lambda text: {"input": f"<speak>{text}</speak>"})
    assert texts(log) == [f"<speak>{text}</speak>" for text in ALL]


@pytest.mark.parametrize("targets", [["Yes", "No", "Stop"], ["はい！", "川", "えっと、"]])
@pytest.mark.parametrize("layout", ["pipes", "JSON"])
def test_a_prompt_is_never_taken_for_a_shorter_target(targets, layout):
    rows = [(f"u{n}", ALL[n], f"{n}.wav", target) for n, target in enumerate(targets)]
    names = ("id", "prompt_text", "prompt_wav", "target_text")
    as_json = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
    file = as_json if layout == "JSON" else "\n".join(map("|".join, rows))
    with pytest.raises(InputError, match=rf"several columns.*{targets[0]}.*--text-column"):
        texts(file)
    assert texts(file, column="4") == targets
