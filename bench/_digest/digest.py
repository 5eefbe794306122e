"""A run reduced to sums by round: all that `decide` and `compare` need, small enough to paste."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from bench._analysis.comparison import with_baselines
from bench._analysis.fidelity import FidelityFigures
from bench._analysis.measures import MeasureFigures, figures_of
from bench._analysis.shape_cache import CacheSize
from bench._analysis.stats.error_rate import ALPHA
from bench._api.engine import Device
from bench._api.measures import Measure
from bench._api.model import Weights
from bench._digest.sounds import Sound
from bench._plan.choices import MAX_VARIANTS
from bench._record.data import Count, Language, NonNegative
from bench._record.header import Code, Machine, Status
from bench._record.scenarios import NOVEL
from bench._record.settings import Choice

DIGEST_FORMAT = 1
UNSEEN_WEIGHTS = "unknown"
"""The checksum that records hold for functions and servers, which bring their own weights."""
ENGINES = "engines"
"""The subject of a run whose variants are meant to sound different."""
ANCHOR = "anchor"
"""The tally of the revisits whose shapes the seen-shape samples share."""

_AtLeastOne = Annotated[int, Meta(ge=1, le=2**53)]
_Sum = Annotated[float, Meta(ge=-1e15, le=1e15)]


class Tally(Struct, frozen=True, array_like=True):
    n: _AtLeastOne
    total_ms: Annotated[float, Meta(ge=1e-9, le=1e21)]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.n + other.n, self.total_ms + other.total_ms)


def stalls_in(scenario: str) -> str:
    """Name the tally of a scenario's stalls, whose total is the time that they added."""
    return f"{scenario} stalls"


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
    """New sentences that it declined or failed. An unfinished run's rest is not among them."""
    cached: Count = 0
    """New sentences that it answered from a cache, and that no round has."""
    failed_requests: Count = 0
    fidelity: FidelityFigures = FidelityFigures()
    memory: dict[str, _AtLeastOne] = {}
    """Peak bytes: `host`, and on a GPU the best figure that there was."""
    rounds: tuple[dict[str, Tally], ...] = ()
    """One for each of the digest's rounds that it took, by scenario. `cold` is the start.
    `audible` and `stall` are as `heard_ms` gives them. See also `ANCHOR` and `stalls_in`."""
    peaks: tuple[dict[str, _AtLeastOne], ...] = ()
    """As `memory`, for each of the digest's rounds."""
    pairs: dict[str, tuple[tuple[_AtLeastOne, _Sum, _Sum], ...]] = {}
    """By scenario, the fields of each `Cluster` against the baseline."""
    median_pairs: tuple[Annotated[float, Meta(ge=-100, le=100)], ...] = ()
    """For each round, the median log ratio of its new and repeated requests."""
    bounded_errors: dict[str, Annotated[float, Meta(ge=1e-3, le=1e9)]] = {}
    """By scenario, of its ratio to the baseline. See `stats/bias.py`."""
    measures: dict[str, dict[Count, tuple[_AtLeastOne, _Sum]]] = {}
    """Those of plugins: by key, then by the place of a round in the digest, a count and a sum."""
    commit: str = ""
    baseline: str | None = None
    code: Code | None = None
    """All three as in `VariantInfo`."""
    rtf: Annotated[float, Meta(ge=1e-9, le=1e9)] | None = None
    """On new sentences."""
    choice: Choice | None = None
    """As it was typed. It is only ever shown, in the command that would repeat it."""
    shape_cache: CacheSize | None = None
    streams: bool = False
    sounds: dict[str, Sound] = {}
    """By sentence. A sampled model has none, and a comment only the first few."""
    varies: bool = False
    duration: Annotated[float, Meta(ge=1e-3, le=1e3)] = 1
    """How long it takes to say what its baseline does, where a difference is shown."""
    is_apart: bool = False
    """Whether it is meant to sound unlike the others."""
    capacity: Count | None = None
    capacity_may_be_higher: bool = False
    tests: Annotated[float, Meta(ge=1, le=1e9)] = 1
    """How format 1 stores `alpha`."""
    chosen_after: Count = 0
    """As in `VariantLog`."""
    finished_early: bool = False
    """If so, it took only the first of the digest's rounds."""

    @property
    def alpha(self) -> float:
        return ALPHA / self.tests

    def at(self, alpha: float) -> "VariantDigest":
        return replace(self, tests=max(1, ALPHA / alpha))

    @property
    def device_kind(self) -> str:
        return self.device.kind if self.device else "cpu"

    def tallies(self, scenario: str) -> list[Tally]:
        return [round_[scenario] for round_ in self.rounds if scenario in round_]

    def mean_ms(self, scenario: str) -> float | None:
        tallies = self.tallies(scenario)
        return sum(t.total_ms for t in tallies) / sum(t.n for t in tallies) if tallies else None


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
    characters: tuple[_AtLeastOne, ...] = ()
    """Of each of those rounds' novel sentences together."""
    chose_its_seed: bool = False
    """So that a server would not know its sentences. No other run has the same ones."""
    corpus_lengths: Annotated[tuple[Count, ...], Meta(max_length=10_000)] = ()
    variants: Annotated[tuple[VariantDigest, ...], Meta(min_length=1, max_length=MAX_VARIANTS)]
    model_options: dict[str, str] = {}
    spellings: dict[str, tuple[str, ...]] = {}
    """Those of `Settings` that a command for other backends would need too."""
    shapes: Count = 0
    """The fewest distinct shapes that any round's new sentences had, if that is known."""
    load_terms: tuple[NonNegative, ...] = ()
    """What a capacity depends on: the audible limit, the stall limit and the repeat rate."""
    language: Language | None = None
    was_noisy: bool = False
    """Whether other programs or virtual machines took a notable share of its processors."""
    has_long_rounds: bool = False
    """Whether their lengths followed the backends' speed, so that no other run has the same."""
    ran_out_of_text: bool = False
    has_own_text: bool = False
    is_conversation: bool = False
    """If so, its new sentences are only the short ones of its corpus."""

    def __post_init__(self) -> None:
        if len(self.characters) not in (0, len(self.rounds)):
            raise ValueError("a round lacks its length")
        for variant in self.measured:
            taken, most = len(variant.rounds), len(self.rounds)
            least = min(1, most) if variant.finished_early else most
            if not least <= taken <= most or any(NOVEL not in r for r in variant.rounds):
                raise ValueError("a variant lacks a round")
            if len(variant.peaks) not in (0, taken):
                raise ValueError("a variant lacks a round's memory")

    @property
    def measured(self) -> list[VariantDigest]:
        return [variant for variant in self.variants if variant.status == "ok"]

    @property
    def subject(self) -> str:
        """Where items name models of their own, `model` is only that of those which name none."""
        models = {variant.identity.get("model") for variant in self.measured}
        is_mixed = any(v.is_apart for v in self.variants) and not models <= {self.model}
        return ENGINES if is_mixed and self.weights.sha256 == UNSEEN_WEIGHTS else self.model

    @property
    def shapes_in_a_round(self) -> int:
        """How many shapes a cache must hold for the run's seen shapes to be cheap."""
        return self.shapes or min(round_[NOVEL].n for round_ in self.measured[0].rounds)

    @property
    def gpu(self) -> Device | None:
        devices = (variant.device for variant in self.variants if variant.device)
        on_gpus = (device for device in devices if device.kind != "cpu")
        return max(on_gpus, key=lambda device: bool(device.architecture), default=None)

    def measure_figures(self) -> dict[str, dict[str, MeasureFigures]]:
        baselines = {v.label: below.measures for below, v in with_baselines(self.measured)}

        def figures(variant: VariantDigest, measure: Measure) -> MeasureFigures:
            baseline = baselines.get(variant.label, {})
            totals = (variant.measures.get(measure.key, {}), baseline.get(measure.key, {}))
            return figures_of(measure, *totals, self.min_effect)

        return {v.label: {m.key: figures(v, m) for m in self.measures} for v in self.measured}
