"""A run reduced to sums by round: all that `decide` and `compare` need, small enough to paste."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from bench._analysis.comparison import Comparison, judge_pairs
from bench._analysis.fidelity import FidelityFigures
from bench._analysis.measures import MeasureFigures, figures_of
from bench._analysis.stats.ratio import Cluster
from bench._api.engine import Device
from bench._api.measures import Measure
from bench._api.model import Weights
from bench._plan.choices import MAX_VARIANTS
from bench._record.header import Count, Machine, NonNegative, Status
from bench._record.scenarios import NOVEL

DIGEST_FORMAT = 1

_AtLeastOne = Annotated[int, Meta(ge=1, le=2**53)]
_Sum = Annotated[float, Meta(ge=-1e15, le=1e15)]


class Tally(Struct, frozen=True, array_like=True):
    n: _AtLeastOne
    total_ms: Annotated[float, Meta(ge=1e-9, le=1e21)]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.n + other.n, self.total_ms + other.total_ms)


class VariantDigest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    label: str
    backend: str
    status: Status
    identity: dict[str, str] = {}
    """The engine and its effective settings. Equal identities are one backend, however labelled."""
    runtime: dict[str, str] = {}
    versions: dict[str, str] = {}
    device: Device | None = None
    driver: str = ""
    threads: Count = 0
    skipped: Count = 0
    failed_requests: Count = 0
    fidelity: FidelityFigures = FidelityFigures()
    memory: dict[str, _AtLeastOne] = {}
    """Peak bytes: `host`, and on a GPU the best figure that there was."""
    rounds: tuple[dict[str, Tally], ...] = ()
    """One for each of the digest's rounds, by scenario. `cold` is the start, and `anchor` the
    revisits whose shapes the seen-shape samples share."""
    pairs: dict[str, tuple[tuple[_AtLeastOne, _Sum, _Sum], ...]] = {}
    """By scenario, the fields of each `Cluster` against the baseline."""
    measures: dict[str, dict[Count, tuple[_AtLeastOne, _Sum]]] = {}
    """Those of plugins: by key, then by the place of a round in the digest, a count and a sum."""


class Digest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    run_id: Annotated[str, Meta(pattern="^[0-9a-f]{8,32}$")]
    started: str
    tool_version: str
    model: str
    weights: Weights
    machine: Machine
    corpus: str
    cache: str
    complete: bool
    min_effect: NonNegative
    disturbances: tuple[str, ...] = ()
    replay: bool = False
    """If so, each scenario's tallies are of different sentences."""
    rounds: tuple[str, ...]
    """A hash of the inputs of each round that every measured variant finished."""
    measures: tuple[Measure, ...] = ()
    corpus_lengths: Annotated[tuple[Count, ...], Meta(max_length=10_000)] = ()
    variants: Annotated[tuple[VariantDigest, ...], Meta(min_length=1, max_length=MAX_VARIANTS)]

    def __post_init__(self) -> None:
        for variant in self.measured:
            if len(variant.rounds) != len(self.rounds) or any(
                NOVEL not in r for r in variant.rounds
            ):
                raise ValueError("a variant lacks a round")

    @property
    def measured(self) -> list[VariantDigest]:
        return [variant for variant in self.variants if variant.status == "ok"]

    @property
    def gpu(self) -> Device | None:
        devices = (variant.device for variant in self.variants if variant.device)
        on_gpus = (device for device in devices if device.kind != "cpu")
        return max(on_gpus, key=lambda device: bool(device.architecture), default=None)

    def measure_figures(self) -> dict[str, dict[str, MeasureFigures]]:
        def figures(variant: VariantDigest, measure: Measure) -> MeasureFigures:
            baseline = {} if variant is self.measured[0] else self.measured[0].measures
            totals = (variant.measures.get(measure.key, {}), baseline.get(measure.key, {}))
            return figures_of(measure, *totals, self.min_effect)

        return {v.label: {m.key: figures(v, m) for m in self.measures} for v in self.measured}

    def comparisons(self, min_effect: float) -> Iterator[Comparison]:
        """Recompute the ratios that the run's report showed."""
        for variant in self.measured[1:]:
            for scenario, rows in variant.pairs.items():
                if clusters := [Cluster(*row) for row in rows]:
                    baseline = self.measured[0].label
                    found = judge_pairs(baseline, variant.label, scenario, clusters, min_effect)
                    yield found.graded(variant.fidelity.grade, variant.failed_requests)
