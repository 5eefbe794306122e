"""Seeded runs of misbehaving backends, built in memory. Their times are synthetic."""

import random
from dataclasses import dataclass

from bench import Evidence, Weights
from bench._record import events
from bench._record import header as h
from bench._record.record import Record
from bench._record.scenarios import BASIC
from bench._record.settings import Choice, Settings

RATE = 24_000
CHARACTERS = (20, 90, 45, 240, 30, 140, 60, 180)


@dataclass(frozen=True)
class Behaviour:
    ms: float = 10
    character_ms: float = 0
    noise: float = 0.05
    """Of each request; `bias` is that of each process. Both are deviations of the logarithm."""
    bias: float = 0.02
    stall_rate: float = 0
    stall_every: int = 0
    stall_factor: float = 30
    start_ms: float = 100
    mebibytes: tuple[float, ...] = (500,)
    """The peaks of successive rounds."""


def simulate(variants, seed=0, rounds=6, sentences=6, scenarios=BASIC, own_text=False):
    """With `own_text`, the sentences follow the seed, as in a run against a server."""
    chance = random.Random(seed)
    names = [[f"s{seed * own_text}-{r}-{n}" for n in range(sentences)] for r in range(rounds)]
    lengths = {
        name: CHARACTERS[n % len(CHARACTERS)] + (chance.randrange(150) if own_text else r)
        for r, row in enumerate(names)
        for n, name in enumerate(row)
    }
    header = h.Header(
        format=h.FORMAT,
        run_id=f"{seed:016x}",
        started="2026-01-01T00:00:00+00:00",
        tool_version="0.1.0",
        settings=Settings.of(
            model="planted", corpus="default", scenarios=scenarios, seed=seed, seed_is_open=own_text
        ),
        machine=h.Machine("Linux 6.8", "x86_64", "A CPU", 8, 16, 32 << 30),
        variants=tuple(
            h.VariantInfo(label=label, choice=Choice("cpu", label), engine=label, threads=1)
            for label in variants
        ),
        weights=Weights("synthetic", "planted", "0" * 64),
        plan=h.Plan(reserved=("first",), rounds=tuple(h.Round(novel=tuple(row)) for row in names)),
        sentences={
            name: h.SentenceInfo(input_hash=name, characters=count, input_length=count)
            for name, count in (lengths | {"first": 10}).items()
        },
    )
    lines = []
    for index, row in enumerate(names):
        for label, behaviour in variants.items():
            process = events.Process(id=len(lines), variant=label, round=index, caches="empty")
            requests = [(s, name, lengths[name]) for s in scenarios for name in row]
            lines += _process(process, behaviour, requests, chance)
    return Record(header, (*lines, events.End(sha256="")))


def _process(process, planted, requests, chance):
    peak = planted.mebibytes[process.round % len(planted.mebibytes)]
    memory, bias = events.Memory(rss=round(peak * 2**20)), chance.gauss(0, planted.bias)

    def sample(scenario, name, characters, ms):
        return events.Sample(
            process=process.id,
            scenario=scenario,
            sentence=name,
            ms=ms,
            output_length=characters * RATE // 15,
            output_rate=RATE,
            memory=memory,
        )

    yield process
    for name in ("import", "load", "warm-up"):
        yield events.Phase(process=process.id, name=name, ms=planted.start_ms / 4)
    yield sample("first", "first", 10, planted.start_ms / 4)
    yield events.EvidenceEvent(process=process.id, evidence=Evidence({}))
    for count, request in enumerate(requests, chance.randrange(planted.stall_every or 1)):
        ms = planted.ms + planted.character_ms * request[2]
        is_due = planted.stall_every and count % planted.stall_every == 0
        if is_due or chance.random() < planted.stall_rate:
            ms *= planted.stall_factor
        yield sample(*request, ms * chance.lognormvariate(bias, planted.noise))
