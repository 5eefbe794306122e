"""What is not clearly speech is refused, or asked about. The files are model-written."""

import json

import pytest

from bench import InputError
from sentence_files import ALL, A, B, C, as_json_lines, each, read, texts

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
    "YAML or other code": each("line = say({n});"),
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


YAML = {
    "nested": each('    reply_{n}: "{t}"', "locale: fr\nkiosk:\n  replies:\n"),
    "a list of mappings": each("- id: {n}\n  text: {t}"),
    "a list under a key": each("  - {t}", "# For the kiosk\n---\nsentences:\n"),
    "a block of template code": "greeting: >-\n  {% if late %}\n  Good evening.\n  {% endif %}\n",
    "flat": f'on_open: "{A}"\non_close: "Good night."\n',
    "with bars": 'Lamp:\n  data:\n    - "(turn|switch) on"\n    - "(turn|switch) off"\n',
    "fenced": f"```yaml\nen:\n  hello: {A}\n```",
}


@pytest.mark.parametrize("kind", YAML)
def test_yaml_is_refused_by_name(kind):
    with pytest.raises(InputError, match=r"is YAML.*one on each line"):
        texts(YAML[kind])


@pytest.mark.parametrize(
    "template",
    [
        each("{t}", "{% for guest in guests %}\n") + "{% endfor %}",
        each("{t}") + "{% if late %}\nGood night.\n{% endif %}",
        each("{t}") + "Your seat is {{ seat }}.",
        "It is {{ heat | round }} degrees.\nThe wind is {{ wind | int }} knots.",
        each("{t}") + "Goodbye, <%= name %>.",
        each("{t}") + "Goodbye, ${name}.",
    ],
)
def test_a_template_is_refused_by_name_and_read_on_request(template):
    with pytest.raises(InputError, match=r"a template \(Jinja.*Render it"):
        texts(template)
    assert texts(template, "lines")


@pytest.mark.parametrize(
    "file",
    [
        each("- {t}", "Sentences:\n"),
        each("utt_{n}: {t}"),
        f"Scene:\n  Anna: {A}\n  Ben: {B}\n  Anna: {C}\n",
        f"user: {A}\nassistant: {B}\nuser: {C}\n",
        "---\ntitle: Out\n\ntags:\n  - walk\n---\n" + " ".join(ALL),
    ],
)
def test_what_only_resembles_yaml_is_read(file):
    assert texts(file) == ALL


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
