"""What `bench decide` concludes. As JSON, `Decision` is its `--format json`."""

from msgspec import Struct

from bench._analysis.stats.ratio import Estimate, Ratio
from bench._decide.crossings import Crossing
from bench._judge.traffic import Traffic


class Margin(Ratio, frozen=True):
    """A rival's cost over the leader's, for the traffic mix."""

    backend: str
    by_run: tuple[float, ...] = ()
    """The ratio in each run that priced both. With none, other backends link the two."""
    break_even_repeat_rate: Crossing | None = None
    """From the means of novel and revisit alone."""
    break_even_over_life: Crossing | None = None
    """With the start and the fading of per-shape costs too."""
    repay_requests: Crossing | None = None
    """Where the dearer start has paid for itself, if per-shape costs did not fade."""
    winner_changes: tuple[Crossing, ...] = ()
    """Process lifetimes, in requests, at which the cheaper of the two changes."""

    @classmethod
    def of(cls, backend: str, found: Estimate, min_effect: float) -> "Margin":
        return cls(backend, **found.judged(min_effect).fields())


class OpenCache(Struct, frozen=True):
    """A backend that might win, if its cache of shapes is larger than any run has shown."""

    backend: str
    at_least: int
    at_most: int | None
    wins_from: int | None
    """The capacity at which it would cost the same as the leader."""
    can_learn_more: bool
    """Whether a longer `--shape-cache` on the same corpus would narrow the size down."""


class Outcome(Struct, frozen=True, kw_only=True):
    model: str
    weights: str
    runs: int
    default: str | None
    leader: str | None
    reason: str
    margins: list[Margin]
    loses: list[str]
    excluded: dict[str, str]
    unmeasured: list[str]
    weights_sha256: str
    language: str
    baseline: str | None
    """The backend that most of the rounds had first, among those that may win."""
    best: list[str]
    """The leader, and then those linked to it that nothing beats."""
    unlinked: list[str]
    """Those that nothing beats, and that no runs link to the leader."""
    open_caches: list[OpenCache]
    command: str | None
    """Without a default, the run that should give one."""
    cautions: list[str]


class Overall(Outcome, frozen=True, kw_only=True):
    instead: dict[str, str]
    """By hardware, its own default: where the overall one loses or was not measured, and failing
    an overall one, everywhere."""
    leader_not_run_on: list[str] = []
    """The kinds of hardware on which no run has measured the leader."""


class Group(Outcome, frozen=True, kw_only=True):
    hardware: str
    versions: dict[str, str]
    seen_shape_share: float | None
    """Of new sentences, over the assumed lifetime. None if no cost was faded."""
    shape_sample: int | None
    """How many sentences that share rests on. Beyond as many requests it is extrapolated."""
    shapes_held: dict[str, int]
    """For each backend with a per-shape cost, how many shapes its cache is taken to hold."""


class Decision(Struct, frozen=True):
    traffic: Traffic
    groups: list[Group]
    overall: list[Overall]
    """One for each model, set of weights and language."""
    problems: list[str]
