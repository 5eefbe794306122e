"""Time to sound and stalls, from the record to the gates and `decide`."""

import pytest

from in_process import printed

ROUNDS = "--processes 6 --sentences 1"


@pytest.fixture(scope="module")
def report(listen):
    """`silent` has its first chunk as soon as the others, and its last soonest."""
    return listen(
        "heard",
        f"{ROUNDS} --fidelity none",
        steady="stream,wait_ms=200",
        silent="stream,silence_s=0.45,wait_ms=60",
        starving="stream,first_s=0.05,wait_ms=200",
    )


def verdicts(report, scenario):
    rows = report["heard_comparisons"]
    return [each["verdict"] for each in rows if each["scenario"] == scenario]


def test_silence_delays_the_sound_and_only_an_empty_buffer_stalls(report):
    steady, silent, starving = (row["novel"] for row in report["backends"].values())
    assert silent["audible_ms"] - silent["first_audio_ms"] == pytest.approx(470, abs=30)
    assert (steady["stalled_share"], starving["stalled_share"]) == (0, 1)
    assert starving["stall_ms"] >= 150
    assert (verdicts(report, "audible")[0], verdicts(report, "stall")[1]) == ("slower", "slower")


def test_the_finding_the_table_and_the_page_show_them(report, listen):
    assert "`silent` is heard later than `steady`" in report["finding"]
    assert "`starving` pauses more than `steady`" in report["finding"]
    record = listen.bench.folder / "heard.jsonl"
    assert "| first sound | pauses |" in printed("report", record, "--format", "markdown")
    assert "playback" in printed("report", record, "--format", "html")


def test_decide_chooses_by_them_from_a_comment(report, listen):
    comment = printed("report", listen.bench.folder / "heard.jsonl", "--format", "markdown")
    (listen.bench.folder / "heard.md").write_text(comment, encoding="utf-8")

    def default(flags):
        return listen.bench.json(f"decide heard.md {flags}")["groups"][0]["default"]

    assert default("") == "silent"
    assert default("--by audible") != "silent"
    assert default("--by stall") != "starving"


def test_leading_silence_in_a_whole_answer_is_told_with_the_gate_on_the_page(listen):
    flags = f"{ROUNDS} --fidelity none --fail-slower 10"
    calls = {"plain": "at_once,wait_ms=300", "silent": "at_once,silence_s=0.9,wait_ms=60"}
    report = listen("late", flags, status=1, **calls)
    assert report["finding"].startswith("`silent` is heard later than `plain`")
    record = listen.bench.folder / "late.jsonl"
    page = printed("report", record, "--format", "html")
    assert "nobody listens while it speaks" in page
    assert "A gate tripped." in page


def test_a_change_that_stops_streaming_trips_the_gate(listen):
    flags = f"{ROUNDS} --fidelity none"
    listen("streams", flags, a="stream,wait_ms=200")
    listen("stopped", flags, a="stream,wait_ms=200,first_s=0")
    said = listen.bench("compare streams.jsonl stopped.jsonl --fail-slower 50", status=1).stdout
    assert "`a` is heard later" in said
    assert "not as a stream" in said
    listen.bench("compare streams.jsonl streams.jsonl --fail-slower 50")
