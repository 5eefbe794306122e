import base64
import json
import random
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import InputError
from bench._digest.comment_data import encode_digest, find_digests
from bench._digest.digesting import make_digest
from bench._digest.sources import gather
from bench._judge.judgement import Judgement
from bench._record.record import read_record
from bench._report.comment import render_comment
from bench._report.summary import summarize
from command import ROOT
from in_process import printed
from records import MIOPEN, Costs, write_run


def comment_of(path):
    record = read_record(path)
    return render_comment(summarize(record))


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    return [write_run(folder / f"{n}.jsonl", MIOPEN, seed=n, gpu=f"card {n}") for n in range(3)]


def test_a_comments_data_gives_the_same_comparisons(bench, records):
    (bench.folder / "comment.md").write_text(comment_of(records[0]))
    recomputed = bench.json("report comment.md")["comparisons"]
    original = bench.json(f"report {records[0]}")["comparisons"]
    assert len(original) == 5
    for ours, theirs in zip(original, recomputed, strict=True):
        close = {
            key: pytest.approx(ours[key], rel=1e-4)
            for key in ("ratio", "low", "high", "mean_ratio", "mean_low", "mean_high")
        }
        assert theirs == ours | close


def test_a_pull_requests_conversation(bench, records):
    first, second, third = map(comment_of, records)
    quoted = "".join(f"> > {line}\r\n" for line in second.splitlines())
    bodies = [
        "Could anyone with a 7900 try this? ```bench run```",
        first.replace("\n", "\r\n"),
        f"{quoted}\r\nThanks!",
        first,
        third[: third.index("---end") - 50],
    ]
    conversation = json.dumps({"comments": [{"author": {"login": "x"}, "body": b} for b in bodies]})
    done = bench("decide - --format json", stdin=conversation)
    groups = json.loads(done.stdout)["groups"]
    assert [(g["hardware"], g["runs"]) for g in groups] == [
        (f"card {n} (gfx1100)", 1) for n in (0, 1)
    ]
    assert done.stderr.startswith("bench: Comment 5 of standard input has data that was cut short")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32", "cp1251", "gbk", "shift_jis"])
def test_a_comment_opens_however_it_was_saved(tmp_path, records, encoding):
    saved = f"Привет.\n{comment_of(records[0])}".encode(encoding, errors="replace")
    (tmp_path / "saved.md").write_bytes(saved)
    found = gather([str(tmp_path / "saved.md")])
    assert (found.runs.keys(), found.problems) == (gather([str(records[0])]).runs.keys(), [])


def test_each_bad_file_is_named_and_the_rest_are_read(tmp_path, records):
    good, comment = records[0].read_bytes(), comment_of(records[1])
    bomb = base64.b64encode(zlib.compress(bytes(9 << 20))).decode()
    files = {
        "deep/good.jsonl": good,
        "saved.md": comment.encode("utf-16"),
        "README.md": b"[a link](x) and nothing else",
        "cut.jsonl": records[2].read_bytes()[:-20],
        "early.jsonl": records[2].read_bytes()[:-5000],
        "edited.jsonl": good.replace(b'"ms":2', b'"ms":1', 1),
        "newer.jsonl": good.replace(b'"format":1', b'"format":9'),
        "noise.jsonl": random.Random(0).randbytes(500),
        "newer.md": comment.replace("bench data 1", "bench data 9").encode(),
        "bomb.md": f"---bench data 1---{bomb}---end---".encode(),
        "page.json": json.dumps({"comments": [{"body": comment}]})[:-2].encode(),
        "nested.json": b'{"a":' * 100_000,
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    gathered = gather([str(tmp_path), str(tmp_path / "missing.md"), str(tmp_path / "README.md")])
    assert len(gathered.runs) == 3
    expected = [
        "bomb.md has data that unpacks to over 8 MiB",
        "cut.jsonl is cut short",
        "early.jsonl is cut short or unfinished, with no whole, graded round",
        "edited.jsonl was edited",
        "nested.json is not whole JSON",
        "newer.jsonl has format 9",
        "newer.md has data of format 9",
        "noise.jsonl is not a bench record",
        "page.json is not whole JSON",
        "Cannot read missing.md",
        "README.md holds no bench results",
    ]
    for problem, words in zip(gathered.problems, expected, strict=True):
        assert words in problem
        assert str(tmp_path) not in problem


def test_with_nothing_readable_the_status_is_2(bench):
    assert "holds no bench results" in bench("decide -", status=2, stdin='{"comments":[]}').stderr


@given(st.floats(0, 1, exclude_max=True), st.text("Aa0+/= \n-é", max_size=3))
def test_an_edit_to_the_data_is_never_read_as_another_run(records, place, replacement):
    text = encode_digest(make_digest(read_record(records[0])))
    (digest,) = find_digests(text, "ours")
    index = int(place * len(text))
    for found in find_digests(text[:index] + replacement + text[index + 1 :], "theirs"):
        assert isinstance(found, InputError) or found == digest


@pytest.mark.parametrize(
    ("variants", "rounds", "padding"),
    [(2, 600, 0), (64, 8, 0), (64, 2, 3000)],
    ids=["long", "wide", "wordy"],
)
def test_a_comment_always_fits(tmp_path, variants, rounds, padding):
    chance = random.Random(0)
    costs = {
        f"{n}{chance.randbytes(padding).hex()}": Costs(9 + n, 9, noise=0.1) for n in range(variants)
    }
    path = write_run(tmp_path / "run.jsonl", costs, rounds=rounds, sentences=2)
    comment = comment_of(path)
    assert len(comment) < 65_536
    if padding:
        assert "Attach its record" in comment
    else:
        (digest,) = find_digests(comment, "theirs")
        exact = summarize(read_record(path)).comparisons[0]
        assert Judgement(digest).as_json()["comparisons"][0].ratio == pytest.approx(
            exact.ratio, rel=1e-5
        )


def test_the_json_of_a_comment_has_the_keys_of_a_records():
    stored = ROOT / "tests/formats/1"
    whole, posted = (
        json.loads(printed("report", stored / name, "--format", "json"))["backends"]
        for name in ("tone.jsonl", "tone.comment.md")
    )
    for label in ("cliff", "steady"):
        ours, theirs = posted[label], whole[label]
        for scenario in ("novel", "repeat", "revisit"):
            assert ours[scenario].keys() == theirs[scenario].keys()
            assert ours[scenario]["n"] == theirs[scenario]["n"] > 0
            assert ours[scenario]["mean_ms"] == pytest.approx(theirs[scenario]["mean_ms"])
            assert ours[scenario]["median_ms"] is None
            assert "comment" in ours[scenario]["reason"]
        assert ours["cold"]["total_ms"] == pytest.approx(theirs["cold"]["total_ms"])
        assert ours["memory"].keys() == theirs["memory"].keys()
        assert ours["memory"]["peak_rss_bytes"] == theirs["memory"]["peak_rss_bytes"]
    assert posted["crashing"]["novel"]["mean_ms"] is None
