"""Simulated volunteers: digests with planted costs, drawn far quicker than records are written."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from bench import Device, Weights
from bench._analysis.fidelity import FidelityFigures
from bench._decide.decision import decide
from bench._digest.digest import Digest, Tally, VariantDigest
from bench._judge.traffic import Traffic
from bench._record.header import Machine
from bench._record.settings import Choice


@dataclass(frozen=True)
class Size:
    rounds: int
    sentences: int
    noise: float = 0.1
    """Of each request. Each process also has a bias, of a third of this."""
    drift: float = 0.0
    """How far a backend's true cost varies from run to run."""


LARGE, SMALL_AND_NOISY, SINGLE = Size(40, 20), Size(2, 2, noise=0.3), Size(1, 2)
MIXED = (Size(12, 10), Size(6, 6, 0.2), Size(4, 2), Size(2, 2), SMALL_AND_NOISY, SINGLE, SINGLE)


def simulated_run(chance, costs, size, gpu="card"):
    shape = (len(costs), size.rounds, size.sentences)
    logs = np.log(list(costs.values()))[:, None, None] + chance.normal(0, 0.3, shape[1:])
    logs += chance.normal(0, size.noise, shape) + chance.normal(0, size.noise / 3, (*shape[:2], 1))
    logs += chance.normal(0, size.drift, (shape[0], 1, 1))

    def variant(label, own):
        ratios = own - logs[0]
        sums = zip(ratios.sum(axis=1).tolist(), (ratios**2).sum(axis=1).tolist(), strict=True)
        totals = np.exp(own).sum(axis=1).tolist()
        return VariantDigest(
            label=label,
            backend="planted",
            status="ok",
            choice=Choice("planted", label, {"name": label}),
            identity={"name": label},
            device=Device("rocm", gpu),
            fidelity=FidelityFigures("matches"),
            rounds=tuple({"novel": Tally(size.sentences, total)} for total in totals),
            pairs={"novel": tuple((size.sentences, *row) for row in sums)} if ratios.any() else {},
        )

    return Digest(
        run_id=chance.bytes(8).hex(),
        started="2026-01-01T00:00:00+00:00",
        tool_version="0.1.0",
        model="tone",
        weights=Weights("synthetic", "planted", "0" * 64),
        machine=Machine("Linux 6.8", "x86_64", "A CPU", 8, 16, 32 << 30),
        corpus="default",
        cache="empty",
        complete=True,
        min_effect=0.03,
        rounds=tuple(map(str, range(size.rounds))),
        variants=tuple(map(variant, costs, logs)),
    )


def outcomes(costs, sizes, *, kinds=1, trials, seed=0):
    """Yield the overall decision of each trial. The runs take turns among the kinds of hardware."""
    chance = np.random.default_rng(seed)
    for _ in range(trials):
        runs = [simulated_run(chance, costs, s, f"card {n % kinds}") for n, s in enumerate(sizes)]
        yield decide(runs, Traffic()).overall[0]


def false_winners(variants: int, sizes: Sequence[Size], **others: int) -> float:
    """Return how often one of some identical backends wins, other than the baseline in a tie."""
    return fmean(
        found.default is not None and not (found.default == "v0" and found.best[1:])
        for found in outcomes({f"v{n}": 100 for n in range(variants)}, sizes, **others)
    )


def found_wins(sizes: Sequence[Size], **others: int) -> float:
    """Return how often a backend that truly takes 10% less time is the default."""
    costs = {"old": 100, "new": 90}
    return fmean(found.default == "new" for found in outcomes(costs, sizes, **others))
