"""Writes synthetic records with planted costs, far quicker than a run could."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench import Device, Evidence, Fidelity, Grade, OptionValue, Weights
from bench._record import events, scenarios
from bench._record import header as h
from bench._record.settings import Choice, Settings
from bench._record.writer import RecordWriter

RATE = 24_000


@dataclass(frozen=True)
class Costs:
    novel: float
    repeat: float
    revisit: float | None = None
    seen_shape: float | None = None
    """Both default to the repeat's."""
    start: float = 1000
    noise: float = 0.0
    grade: Grade = "matches"
    status: h.Status = "ok"
    rss: int = 1 << 30
    reserved: int | None = None
    long_extra: float = 0.0
    """Added to each request for the second half of a round's sentences, which have no twins."""
    settings: Mapping[str, OptionValue] = field(default_factory=dict)
    """They default to the label."""


def write_run(
    path: Path,
    variants: Mapping[str, Costs],
    *,
    rounds: int = 6,
    sentences: int = 6,
    seed: int = 0,
    gpu: str = "Radeon RX 7900 XTX",
    torch: str = "2.9.1",
    kind: Literal["real", "random", "synthetic"] = "synthetic",
    text: str = "A sentence.",
    twins: bool = True,
    weights: str = "0" * 64,
) -> Path:
    plan = h.Plan(
        reserved=("first",),
        rounds=tuple(
            h.Round(
                novel=tuple(f"s{r}-{n}" for n in range(sentences)),
                twins=tuple(
                    h.Twin(f"t{r}-{n}", f"s{r}-{n}") for n in range(sentences // 2 * twins)
                ),
            )
            for r in range(rounds)
        ),
    )
    sentence = {"characters": 40, "input_length": 40, "stock_length": 2 * RATE}
    header = h.Header(
        format=h.FORMAT,
        run_id=f"{random.Random(f'{path.name} {seed}').getrandbits(64):016x}",
        started="2026-01-01T00:00:00+00:00",
        tool_version="0.1.0",
        settings=Settings.of(
            model="kokoro",
            backends=tuple(Choice("rocm", label) for label in variants),
            corpus="default",
            sentences=sentences,
            processes=rounds,
            scenarios=scenarios.WARM[: 3 + twins],
            threads=8,
        ),
        machine=h.Machine("Linux 6.8", "x86_64", "A CPU", 8, 16, 32 << 30),
        variants=tuple(
            h.VariantInfo(
                label=label,
                choice=Choice("rocm", label),
                engine="eager",
                threads=8,
                device=Device("rocm", gpu, "gfx1100"),
                versions={"torch": torch},
                runtime=("torch",),
            )
            for label in variants
        ),
        weights=Weights(kind, "planted", weights),
        plan=plan,
        sentences={
            name: h.SentenceInfo(input_hash=name, text=text, **sentence)
            for name in plan.sentence_ids()
        },
        corpus_lengths=tuple(range(100)) * 3,
    )
    chance, ids = random.Random(seed), itertools.count()
    with closing(RecordWriter.create(path, header)) as writer:
        for index, (label, costs) in itertools.product(range(rounds), variants.items()):
            process = events.Process(id=next(ids), variant=label, round=index, caches="empty")
            for event in _round(process, plan.rounds[index], costs, chance):
                writer.append(event)
        for label, costs in variants.items():
            fidelity = Fidelity(costs.grade, {"spectral_correlation": 0.99}, ("planted",))
            writer.append(
                events.Score(variant=label, sentence="s0-0", against="reference", fidelity=fidelity)
            )
            if costs.status != "ok":
                writer.append(
                    events.Failure(
                        variant=label,
                        round=0,
                        status=costs.status,
                        phase="novel",
                        reason=text,
                        log=text,
                    )
                )
        writer.finish()
    return path


def _round(
    process: events.Process, round_: h.Round, costs: Costs, chance: random.Random
) -> Iterator[events.Event]:
    long = set(round_.novel[len(round_.novel) // 2 :])

    def sample(scenario: str, sentence: str, ms: float) -> events.Sample:
        ms += costs.long_extra * (sentence in long)
        return events.Sample(
            process=process.id,
            scenario=scenario,
            sentence=sentence,
            ms=ms * math.exp(chance.gauss(0, costs.noise)),
            output_length=2 * RATE,
            output_rate=float(RATE),
            output_seen=scenario not in ("first", "novel"),
            memory=events.Memory(rss=costs.rss, reserved=costs.reserved),
        )

    yield process
    for name in ("import", "load", "warm-up"):
        yield events.Phase(process=process.id, name=name, ms=costs.start / 4)
    yield sample("first", "first", costs.start / 4)
    settings = dict(costs.settings) or {"planted": process.variant}
    yield events.EvidenceEvent(process=process.id, evidence=Evidence(settings))
    for sentence in round_.novel:
        yield sample("novel", sentence, costs.novel)
        yield sample("repeat", sentence, costs.repeat)
    for sentence in round_.novel:
        yield sample("revisit", sentence, costs.revisit or costs.repeat)
    for twin in round_.twins:
        yield sample("seen-shape", twin.sentence, costs.seen_shape or costs.repeat)


MIOPEN = {"off": Costs(268, 218, noise=0.01), "on": Costs(2433, 92, noise=0.01)}
