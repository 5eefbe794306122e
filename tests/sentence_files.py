"""Every file here is model-written, in a layout that people keep sentences in."""

import json
import textwrap

from bench._corpus import corpus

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
    "ids before a colon": each("TALK300_000{n}:{t}"),
    "ids with a colon in them": each("anna:talk{n} {t}"),
    "styled subtitles": each("{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{{\\an8}}{t}"),
    "lines in chapters": f"{A}\n\nIV.\nThe Long Wait\n{B}\n{C}\n",
    "prose in chapters": "Chapter One.\nOut\n" + textwrap.fill(" ".join(ALL), 60),
    "prose with no-break spaces": textwrap.fill(" ".join(ALL), 50).replace(", ", ",\xa0"),
    "coloured JSON": as_json_lines(lambda t: {"text": f"\x1b[32m{t}\x1b[0m"}),
    "Docker's log": as_json_lines(lambda t: {"log": json.dumps(request(t)) + "\n"}),
    "Docker's log with prefixes": as_json_lines(lambda t: {"log": f"INFO body {request(t)}\n"}),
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
