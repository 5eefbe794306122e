"""What `bench decide` concludes. As JSON, `Decision` is its `--format json`."""

from msgspec import Struct

from bench._analysis.stats.ratio import Ratio
from bench._decide.crossings import Crossing
from bench._decide.pairing import LogRatios
from bench._decide.traffic import Traffic


class Margin(Ratio, frozen=True):
    """A rival's cost over the leader's, for the traffic mix."""

    backend: str
    by_run: tuple[float, ...] = ()
    """The ratio in each run that could price the mix."""
    break_even_repeat_rate: Crossing | None = None
    """From the means of novel and revisit alone."""
    break_even_over_life: Crossing | None = None
    """With the start and the fading of per-shape costs too."""
    repay_requests: Crossing | None = None
    """Where the dearer start has paid for itself, if per-shape costs did not fade."""
    winner_changes: tuple[Crossing, ...] = ()
    """Process lifetimes, in requests, at which the cheaper of the two changes."""

    @classmethod
    def of(cls, backend: str, found: LogRatios, min_effect: float) -> "Margin":
        return cls(backend, **Ratio.judged(found.ratio, found.interval, min_effect).fields())


class Outcome(Struct, frozen=True):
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


class Group(Outcome, frozen=True):
    hardware: str
    versions: dict[str, str]
    cautions: list[str]
    seen_shape_share: float | None
    """Of new sentences, over the assumed lifetime. None if no cost was faded."""
    shape_sample: int | None
    """How many sentences that share rests on. Beyond as many requests it is extrapolated."""
    break_even_repeat_rate: float | None
    requests_to_repay: float | None
    winner_changes_at_requests: float | None
    """Each is the one, among the margins, that lies nearest to the assumed traffic."""


class Decision(Struct, frozen=True):
    traffic: Traffic
    groups: list[Group]
    overall: list[Outcome]
    """One for each model and kind of weights."""
    problems: list[str]
