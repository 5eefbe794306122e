import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError
from bench._plan.choices import format_choice, parse_choices
from bench._plan.config import Config
from bench._record.settings import Choice

names = st.from_regex(r"[a-z][a-z0-9_.-]{0,6}", fullmatch=True)
values = st.text(' ,[]="ab/é', max_size=8)
choices = st.builds(
    Choice, backend=names, label=values, options=st.dictionaries(names, values, max_size=3)
)


def test_the_contracts_example():
    assert parse_choices("cpu, small = onnx[precision=int8, threads=2]") == (
        Choice("cpu"),
        Choice("onnx", "small", {"precision": "int8", "threads": "2"}),
    )


@given(st.lists(choices, min_size=1, max_size=3))
def test_what_is_formatted_parses_back(listed):
    assert parse_choices(",".join(map(format_choice, listed))) == tuple(listed)


@given(st.text(' ,[]="ab'))
def test_any_text_is_parsed_or_refused(text):
    with contextlib.suppress(InputError):
        assert all(choice.backend for choice in parse_choices(text))


@pytest.mark.parametrize("text", ["", "cpu[", "cpu[a]", "cpu,,onnx", "=cpu", "cpu[a=1,a=2]", "a b"])
def test_malformed_lists_are_refused(text):
    with pytest.raises(InputError):
        parse_choices(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_named_variants(tmp_path, encoding):
    text = '[variants.fast]\r\nbackend = "rocm"\r\noptions.tf32 = true\r\nenvironment.MODE = 2\r\n'
    (tmp_path / "bench.toml").write_bytes(text.encode(encoding))
    assert Config.read(tmp_path / "bench.toml").variants == {
        "fast": Choice("rocm", "fast", {"tf32": "true", "env.MODE": "2"})
    }


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[variants.a]\nbackend = cpu", "line 2"),
        ("[variants.a]\nbackend = 'cpu", "line 2"),
        ("[variant.a]", "Did you mean `variants`"),
        ("[variants.a]\nbakend = 'cpu'", "Did you mean `backend`"),
        ("[variants.a]", "variants.a names no backend"),
        ("[variants.a]\nbackend = 'cpu'\noptions.x = [1]", "x is not a single value"),
    ],
)
def test_a_bad_config_names_its_line_or_key(tmp_path, text, named):
    (tmp_path / "bench.toml").write_text(text)
    with pytest.raises(InputError, match=named):
        Config.read(tmp_path / "bench.toml")


@pytest.mark.parametrize(
    "text",
    [
        "[variants.a]\nbackend = 'cpu'\npython = 'C:\\tools\\new'",
        '[variants.a]\nbackend = "cpu"\npython = "C:\\tools\\new"',
        '[variants.a]\nbackend = "cpu"\npython = "C:\\\\tools\\\\new"',
        "[Variants.a]\nBackend\xa0= “cpu ”\nPYTHON = ‘C:\\tools\\new’",
    ],
)
def test_a_config_reads_as_it_was_meant(tmp_path, text):
    (tmp_path / "bench.toml").write_text(text, encoding="cp1252")
    assert Config.read(tmp_path / "bench.toml").variants == {
        "a": Choice("cpu", "a", {"python": "C:\\tools\\new"})
    }


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (r"python C:\tools\new.py", r"python C:\tools\new.py"),
        (r"venv\bin\tool", r"venv\bin\tool"),
        (r"\\host\tools", r"\\host\tools"),
        ("C:\\tools\\", "C:\\tools\\"),
        (r"say \"it's\" \u00e9", 'say "it\'s" é'),
        (r"run \"C:\tools\new\"", r'run "C:\tools\new"'),
    ],
)
def test_a_backslash_in_a_config_never_becomes_a_control_character(tmp_path, typed, meant):
    text = f'# It\'s "mine\n[variants.a]\nbackend = "cpu"\noptions = {{ a = "{typed}", b = "c" }}'
    (tmp_path / "bench.toml").write_text(text)
    assert Config.read(tmp_path / "bench.toml").variants["a"].options == {"a": meant, "b": "c"}


def test_a_bad_value_in_a_config_is_traced_to_its_variant(bench):
    (bench.folder / "bench.toml").write_text("[variants.a]\nbackend = 'cpu'\noptions.threads = 0")
    assert "bench.toml: variants.a: `threads=0`" in bench.refuses("run --backends a")


def test_a_stray_double_quote_is_answered_with_an_example_that_parses():
    with pytest.raises(InputError, match="double those") as refusal:
        parse_choices('program[command=sh -c "cat | ./speak"]')
    (choice,) = parse_choices(refusal.value.remedy.split("'")[1])
    assert choice.options == {"command": 'sh -c "cat | ./speak"'}
