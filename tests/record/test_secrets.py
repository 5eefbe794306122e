"""Whatever the user's code is given, prints or raises stays out of all that can be posted."""

import re
import stat
import string
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench._digest.comment_data import find_digests
from bench._plan.choices import format_choice
from bench._plan.variants import hidden_values, private_values, public_choice
from bench._record.credentials import names_a_credential
from bench._record.privacy import Scrubber
from bench._record.settings import Choice
from command import SMALL
from in_process import printed
from own_code import REGISTRY, write

SPEAKS = "return [0.0, 0.1, -0.1] * 800, 8000"


def posted(bench):
    path = bench.folder / "run.jsonl"
    formats = ("markdown", "json", "csv", "html", "terminal")
    shown = [printed("report", path, "--format", name) for name in formats]
    return " ".join([path.read_text(), *shown, *map(repr, find_digests(shown[0], "comment"))])


def recorded(**options):
    choice = Choice(backend="function", options={"call": "f.py:speak", **options})
    scrubber = Scrubber(options=private_values([choice], REGISTRY))
    return format_choice(public_choice(choice, scrubber))


def test_a_failure_is_posted_by_kind_and_place_and_its_words_stay_local(bench):
    write(
        bench.folder,
        "f.py",
        f"""\
        import json, os, sys, warnings, bench
        def raises(text):
            print("loaded Unguessable1 from .env")
            json.loads(int("401: bad token " + os.environ["TTS_TOKEN"]))
        def exits(text):
            sys.exit("Unguessable2")
        def warns(text):
            warnings.warn("Unguessable3")
            {SPEAKS}
        def declines(text):
            raise bench.RequestFailed("Unguessable4", "Unguessable5")
        """,
    )
    write(bench.folder, "p.sh", 'echo "usage error: $*" >&2; exit 2')
    backends = [
        "r=function[call=f.py:raises,env.TTS_TOKEN=Unguessable6]",
        *(f"{name}=function[call=f.py:{name}]" for name in ("exits", "warns", "declines")),
        "p=program[command=sh p.sh --api-key Unguessable7]",
        "s=server[url=http://127.0.0.1:{port},command=sh p.sh {port} Unguessable8]",
    ]
    said = bench(f"run --backends '{','.join(backends)}' {SMALL} --out run.jsonl", 1).stderr
    everything = posted(bench)
    assert "Unguessable" not in everything
    assert "It raised ValueError at f.py, line 4." in everything
    assert "The program ended with exit status 2." in everything
    assert "Its command ended with status 2 before it served." in everything

    for shown in ("loaded Unguessable1", "Unguessable2", "bad token <redacted>", "usage error"):
        assert shown in said
    logs = [Path(name) for name in re.findall(r"It is kept in (\S+)\.$", said, re.MULTILINE)]
    assert len(logs) == 5
    assert "bad token Unguessable6" in logs[0].read_text()
    assert stat.S_IMODE(logs[0].stat().st_mode) == 0o600


def test_what_fails_only_under_load_is_shown_and_not_posted(bench):
    write(
        bench.folder,
        "f.py",
        f"""\
        import threading, bench
        def speak(text):
            if threading.current_thread() is not threading.main_thread():
                raise bench.RequestFailed("Unguessable1", "Unguessable2")
            {SPEAKS}
        """,
    )
    flags = "--listeners 1 --duration 1 --fidelity none --out run.jsonl"
    said = bench(f"load --backends f=function[call=f.py:speak,concurrency=2] {flags}", 1).stderr
    assert "Unguessable2" in said
    assert "Unguessable" not in posted(bench)


def test_a_built_in_backend_keeps_its_log_without_what_it_was_handed(bench):
    bench.environment["DATABASE"] = "Unguessable1"
    bench.add_backend("""
        def synthesize(self, request):
            print("no kernel for this card;", *map(os.environ.get, ["DATABASE", "TEAM", "N"]))
            raise RuntimeError("refused " + os.environ["HEADER"].split()[1])
    """)
    options = "env.TEAM=Unguessable2,env.HEADER=Basic Unguessable3,env.N=q7Zq,env.MIOPEN_X=abcdefgh"
    (row,) = bench.tone(f"planted[{options}]", status=1)["backends"].values()
    assert "no kernel for this card; <redacted> <redacted> <redacted>" in row["failure"]["log"]
    assert row["reason"] == "RuntimeError: refused <redacted>"
    assert "Unguessable" not in posted(bench)
    assert "MIOPEN_X=abcdefgh" in posted(bench)


STEMS = "key token secret password passwd pwd pw passphrase auth license licence credential pin"
prefixes = st.sampled_from(["", "api", "access", "db", "x", "client", "my"])
suffixes = st.sampled_from(["", "", "header", "value", "id", "2"])
spellings = st.sampled_from(
    [
        "_".join,
        "-".join,
        lambda words: "_".join(words).upper(),
        lambda words: words[0] + "".join(map(str.title, words[1:])),
    ]
)


@given(prefixes, st.sampled_from(STEMS.split()), suffixes, spellings, st.integers(100, 9999))
def test_a_credential_is_hidden_however_it_is_spelt_and_however_short(
    prefix, stem, suffix, spell, value
):
    name = spell([word for word in (prefix, stem, suffix) if word])
    assert f"{name}=<redacted>" in recorded(**{name: str(value)})


@pytest.mark.parametrize(
    "name", ["accesskey", "APITOKEN", "dbpwd", "APIKey", "old.pwd", "dbpw", "userpin", "tok"]
)
def test_a_credential_needs_no_boundary_in_its_name(name):
    assert "hunter" not in recorded(**{name: "hunter"})


alphabets = [string.ascii_lowercase, string.ascii_letters + string.digits, "ABCDEF-", "abc +!%"]
values = st.sampled_from(alphabets).flatmap(lambda each: st.text(each, min_size=6, max_size=40))


@given(st.text("bdfgqxz_", min_size=1, max_size=10), values.map("zq{}zq".format))
def test_a_value_under_a_name_that_no_list_has_is_hidden_too(name, value):
    assert value not in recorded(**{name: value})
    handed = hidden_values([Choice(backend="cpu", options={f"env.{name}": value})])
    assert "zq" not in Scrubber(handed=handed).log(f"Bad {value!r}, or {value}.")


@pytest.mark.parametrize(
    "keyword",
    [
        "voice=af_heart",
        "speakerName=alexandria",
        "provider=CPUExecutionProvider",
        "mode=streaming",
        "pace=fast",
        "trim=true",
        "max_tokens=128",
        "token_rate=25",
        "passes=2",
        "token_chunk=200",
        "eos_token_id=2",
        "bypass_cache=true",
        "attn_implementation=flash_attention_2",
        "lang_code=a",
        "length_scale=0.66666667",
        "graph=kokoro-v1.0.onnx",
    ],
)
def test_ordinary_keywords_are_shown(keyword):
    assert keyword in recorded(**dict([keyword.split("=")]))


def test_a_token_is_hidden_in_a_variable_that_looks_like_a_runtimes():
    assert "q7Zx" not in recorded(**{"env.OMP_NOTE": "q7Zx81kLm20Pw9a"})
    assert "gfx90a;gfx1100" in recorded(**{"env.PYTORCH_ROCM_ARCH": "gfx90a;gfx1100"})


def test_no_option_of_a_built_in_plugin_is_taken_for_a_credential():
    specs = (*REGISTRY.backends.values(), *REGISTRY.models.values())
    assert [o.name for spec in specs for o in spec.options if names_a_credential(o.name)] == []


def test_a_missing_program_is_named_though_its_command_is_private(bench):
    row = bench.run(f"--backends 'p=program[command=no-such-speaker -k x]' {SMALL}", 1)
    assert "`no-such-speaker`" in row["backends"]["p"]["reason"]


def test_output_reaches_the_terminal_whatever_the_locale_and_buffering(bench):
    write(bench.folder, "f.py", 'print("\\u65e5\\u672c"); raise SystemExit')
    write(bench.folder, "s.py", 'import os; print("no such voice"); os._exit(1)')
    backends = (
        "f=function[call=f.py:speak,env.PYTHONIOENCODING=ascii],"
        f"s=server[url=http://127.0.0.1:{{port}},command={sys.executable} s.py {{port}}]"
    )
    said = bench(f"run --backends '{backends}' {SMALL}", 1).stderr
    assert "| 日本" in said
    assert "| no such voice" in said
