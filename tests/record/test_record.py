import contextlib
import json
import runpy

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError
from bench._decide.decision import decide
from bench._digest.digesting import make_digest
from bench._judge.traffic import Traffic
from bench._record.record import MAX_BYTES, parse_record, read_record
from bench._record.writer import RecordWriter
from bench._report.comment import render_comment
from bench._report.formats import csv_format
from bench._report.summary import summarize
from command import ROOT
from records import MIOPEN, write_run


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("record") / "run.jsonl"
    return write_run(path, MIOPEN, rounds=2, sentences=2).read_bytes()


@given(st.floats(0, 1))
def test_a_record_cut_anywhere_loses_only_its_last_line(tmp_path_factory, data, share):
    start = data.index(b"\n")
    cut = data[: start + round((len(data) - start) * share)]
    whole, record = parse_record(data, "run"), parse_record(cut, "run")
    assert record.events == whole.events[: len(record.events)]
    assert len(record.events) >= cut.count(b"\n") - 1
    assert summarize(record).complete == (len(record.events) == len(whole.events))

    path = tmp_path_factory.getbasetemp() / "cut.jsonl"
    path.write_bytes(cut)
    with contextlib.closing(RecordWriter.reopen(path, record)) as writer:
        for event in whole.events[len(record.events) :]:
            writer.append(event)
    assert path.read_bytes() == data


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_line_ends_and_encodings_change_nothing(data, encoding):
    saved = (data.decode() + "\n").replace("\n", "\r\n").encode(encoding)
    assert parse_record(saved, "run") == parse_record(data, "run")


@pytest.mark.parametrize("tail", [b"", b"\xc3", b"\xc3" + bytes(9999)], ids=len)
def test_what_a_crash_leaves_does_not_change_the_encoding(data, tail):
    named = data.replace(b'"tool_version":"', '"tool_version":"ä'.encode(), 1)
    assert named != data
    assert parse_record(named + b'{"ty' + tail, "run").header == parse_record(named, "run").header


def test_an_edit_shows(data):
    lines = data.split(b"\n")
    assert not parse_record(data, "run").edited
    assert parse_record(data.replace(b'"ms":2', b'"ms":1', 1), "run").edited
    assert parse_record(b"\n".join(lines[:8] + lines[9:]), "run").edited


def test_what_a_later_release_adds_is_passed_over(data):
    later = data.replace(b'{"type":"process"', b'{"type":"energy"}\n{"type":"process","new":1')
    assert parse_record(later, "run").events == parse_record(data, "run").events


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format":1', b'"format":2', "format 2.*Upgrade"),
        (b'"ms":250.0', b'"ms":-1', "line 3.*damaged"),
        (b'"process":0', b'"process":9', "unknown process"),
        (b'"type":"header"', b"", "not a bench record"),
        (b'"label":"on","choice"', b'"label":"off","choice"', "share a label"),
    ],
)
def test_damage_is_named(data, old, new, message):
    with pytest.raises(InputError, match=f"theirs.jsonl.*{message}"):
        parse_record(data.replace(old, new, 1), "theirs.jsonl")


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from leaves(value)


@given(
    st.randoms(use_true_random=True), st.sampled_from([0, -1, 1e12, 10**30, "", "x", None, [], {}])
)
def test_any_one_value_changed_is_read_or_refused(data, chance, value):
    lines = [json.loads(line) for line in data.splitlines()]
    node, key = chance.choice(list(leaves(chance.choice([lines[0], chance.choice(lines)]))))
    node[key] = value
    with contextlib.suppress(InputError):
        record = parse_record("".join(json.dumps(line) + "\n" for line in lines).encode(), "run")
        digest = make_digest(record)
        assert render_comment(summarize(record))
        assert csv_format.render([record])
        assert decide(filter(None, [digest]), Traffic()).traffic


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.jsonl").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.jsonl is over the limit of 256 MiB"):
        read_record(tmp_path / "huge.jsonl")


def test_the_published_schema_is_current_and_fits_a_real_record(bench):
    published = (ROOT / "docs/record.schema.json").read_text()
    assert published == runpy.run_path(str(ROOT / "scripts/write_schema.py"))["schema_text"]()
    bench.tone("synthetic,synthetic[gain=2],synthetic[fail=crash]", "--processes 1", status=1)
    validator = jsonschema.Draft202012Validator(json.loads(published))
    for line in (bench.folder / "run.jsonl").read_text().splitlines():
        validator.validate(json.loads(line))
    assert not validator.is_valid(bench.lines("sample")[0] | {"ms": 0})


@pytest.mark.parametrize(
    "path",
    sorted(p for p in ROOT.glob("results/*.jsonl") if not p.name.startswith(("run-", "hardware-"))),
    ids=lambda path: path.name,
)
def test_the_recorded_runs_still_open_whole(path):
    record = read_record(path)
    assert (record.complete, record.edited) == (True, False)
    assert len(record.events) == len(path.read_bytes().splitlines()) - 1
    unmeasured = {label for label, b in summarize(record).backends.items() if b.status != "ok"}
    assert unmeasured == ({"1.4-on-1.0", "1.2-on-1.0"} if "versions" in path.name else set())
