"""Servers that take text in pieces, well and badly."""

import pytest

import talking
from bench import Feed, RequestFailed
from bench._worker.measuring import Answer
from command import SMALL
from own_code import Loaded


def fed(url, options="", pause_ms=0):
    engine = Loaded(f"server[url={url},stall=0.3{options}]").engine
    assert engine.takes_pieces()
    return Answer(engine.feed(Feed([(0, "Hi"), (1, " you."), (pause_ms, " Go.")])), 0).output()


@pytest.mark.parametrize("serve", [talking.wyoming, talking.websocket])
def test_a_pause_in_the_text_is_not_the_servers_stall(serve):
    with serve(talking.Voice()) as url:
        output = fed(url, pause_ms=500)
    assert output.rate == talking.RATE
    assert output.values == pytest.approx(talking.sung("Hi you. Go."), abs=1e-3)


@pytest.mark.parametrize("serve", [talking.wyoming, talking.websocket])
@pytest.mark.parametrize(
    ("fault", "kind"), [("drops", "cut stream"), ("hangs", "stall"), ("endless", "endless")]
)
def test_a_turn_that_does_not_end_properly_fails(serve, fault, kind):
    with serve(talking.Voice(fault=fault)) as url, pytest.raises(RequestFailed) as raised:
        fed(url)
    assert raised.value.kind == kind


def test_the_websocket_is_asked_only_for_what_both_servers_accept():
    with talking.websocket(voice := talking.Voice(), like="sglang") as url:
        fed(f"{url}/v1", ",body.speed=1")
        with pytest.raises(RequestFailed, match="sent an error"):
            fed(url, ",model=other")
    config = {"response_format": "pcm", "stream_audio": True, "split_granularity": "sentence"}
    assert voice.seen[0] == (
        "/v1/audio/speech/stream",
        {"type": "session.config", "speed": 1} | config,
    )


def test_the_websocket_serves_a_run_and_a_load_test(bench):
    with talking.websocket(talking.Voice()) as url:
        (backend,) = bench.run(f"--backends 'server[url={url}]' {SMALL}")["backends"].values()
        bench(f"load --backends 'server[url={url}]' --listeners 3 --duration 1 --out load.jsonl")
    assert backend["novel"]["n"] == 2
    assert all(
        "failure" not in r
        for level in bench.lines("level", "load.jsonl")
        for r in level["requests"]
    )
