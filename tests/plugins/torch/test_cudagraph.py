"""The graph backend's buffers and buckets, with a trace standing in for the capture."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch

from bench import Fallback
from bench_torch.cudagraph import CudaCapture, GraphEngine
from bench_torch.replays import Recording
from engines import TracingCapture, engine_for, error, speak
from humming import Hum, StagedHumming

SHORT, OTHER, LONG = (list(text) for text in (b"Hello there.", b"Good night", b"Once more. " * 9))


@pytest.fixture
def graphs(monkeypatch):
    def load(capture=TracingCapture):
        monkeypatch.setattr(GraphEngine, "make_capture", capture)
        engine = engine_for("cudagraph", device="cpu", kernels="plain")
        engine.load(StagedHumming())
        speak(engine, SHORT)
        engine.warm_up()
        return engine

    return load


def test_replays_follow_their_input_and_nothing_is_captured_after_the_warm_up(graphs):
    engine, direct = graphs(), engine_for("cpu[shapes=bucketed]")
    direct.load(StagedHumming())
    warm = engine.counts()
    assert warm["captures"] == 2 + 2
    assert warm["capture_MiB"] > 4
    for letters in (OTHER, LONG, SHORT, OTHER):
        assert error(speak(engine, letters), speak(direct, letters)) < 1e-5
    assert engine.counts() == warm
    assert engine.audit(engine.stage(SHORT)).fallback is None


def test_speech_past_the_last_bucket_is_captured_when_it_comes_and_counted(graphs):
    engine = graphs()
    assert len(speak(engine, LONG * 2)) > 256 * 400
    assert engine.counts()["captures"] == 5


def test_a_replay_that_ignores_its_input_is_a_fallback(graphs):
    def replaying_nothing(self):
        return lambda work: Recording(lambda: None, work())

    engine = graphs(replaying_nothing)
    with pytest.raises(Fallback, match="does not follow its input"):
        engine.audit(engine.stage(SHORT))


def test_the_audit_catches_a_length_that_was_frozen_into_a_graph(graphs, monkeypatch):
    def freezing(self, levels, noise, volume, length):
        with torch.fx.experimental.proxy_tensor.disable_proxy_modes_tracing():
            on_the_host = length.tolist()
        return forward(self, levels, noise, volume, torch.tensor(on_the_host))

    forward = Hum.forward
    monkeypatch.setattr(Hum, "forward", freezing)
    engine = graphs()
    assert engine.evidence().fallback is None
    with pytest.raises(Fallback, match=r"graph of `voice` for \[1, 256, .* does not follow"):
        engine.audit(engine.stage(SHORT))


def test_a_capture_warms_up_on_its_side_stream_and_shares_one_pool(monkeypatch):
    calls = []

    def stream(name):
        return SimpleNamespace(name=name, wait_stream=lambda s: calls.append(f"{name}<{s.name}"))

    @contextmanager
    def within(label):
        calls.append(label)
        yield
        calls.append("end")

    reserved = iter([100, 160])
    for name, fake in {
        "graph_pool_handle": lambda: "pool",
        "Stream": lambda: stream("side"),
        "current_stream": lambda: stream("main"),
        "stream": lambda chosen: within(f"on {chosen.name}"),
        "graph": lambda graph, pool, stream: within(f"capture on {stream.name} in {pool}"),
        "CUDAGraph": lambda: SimpleNamespace(replay="replay"),
        "synchronize": lambda: None,
        "empty_cache": lambda: None,
        "memory_reserved": lambda: next(reserved),
    }.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    recording = CudaCapture()(lambda: calls.append("work") or ["output"])
    assert recording == Recording("replay", ["output"], 60)
    warm_up = ["side<main", "on side", "work", "work", "end", "main<side"]
    assert calls == [*warm_up, "capture on side in pool", "work", "end"]
