"""The first line of a record: what was asked for, on what machine, and the work planned."""

from typing import Annotated, Literal

from msgspec import Meta, defstruct
from msgspec.structs import replace

from bench._api.engine import Device
from bench._api.hosts import HOSTS, Host, RunsIn
from bench._api.measures import Measure
from bench._api.model import Weights
from bench._record.data import Count, Data, Language, NonNegative, Positive
from bench._record.settings import NO_REFERENCE, Choice, FlatSettings, Settings

FORMAT = 1
MINOR = 1
"""Counts the additions to a format. `upgrade.py` fills them in for earlier records."""

Failed = Literal["unavailable", "fallback", "failed", "timeout", "out-of-memory"]
Status = Literal["ok", Failed]


class Machine(Data, frozen=True):
    system: str
    architecture: str
    cpu: str
    cores: Count
    """Physical cores that this process may use."""
    logical_cpus: Count
    memory_bytes: Count
    cpu_quota: Positive | None = None
    environment: dict[str, str] = {}
    tuning_advice: tuple[str, ...] = ()


class Code(Data, frozen=True):
    """The commit of the user's own code."""

    commit: Annotated[str, Meta(pattern="^[0-9a-f]{40,64}$")]
    time: Annotated[int, Meta(ge=0, le=2**37)]
    """When it was committed, in seconds since 1970."""
    depth: Count
    """How many commits it follows in that clone. That orders those of one second."""
    has_edits: bool = False


class VariantInfo(Data, frozen=True):
    label: str
    choice: Choice
    engine: str
    threads: Count
    environment: dict[str, str | None] = {}
    """The variables that the variant sets, or unsets (None)."""
    overridden: dict[str, str] = {}
    """What those variables held in the user's environment, where it differed."""
    device: Device | None = None
    driver: str = ""
    versions: dict[str, str] = {}
    runtime: tuple[str, ...] = ()
    """Which of `versions` are the backend's own."""
    artifact: dict[str, str] = {}
    unavailable: str | None = None
    unavailable_as: Failed = "unavailable"
    """The status that goes with that reason, such as that of an export which timed out."""
    takes_text: bool = False
    """Whether it is given text, and so has a model, a voice and lengths of its own."""
    runs_in: RunsIn = "worker"
    exported_with: dict[str, str] = {}
    """The versions of the packages that exported its model, the exporter's own first."""
    commit: str = ""
    """With `--revisions`, the code that it ran. Uncommitted changes add "+" and their hash."""
    baseline: str | None = None
    """With `--revisions`, a new side has the label of its old one."""
    sent_before: tuple[str, ...] = ()
    """For a variant that takes text, the novel sentences that an earlier run sent to it."""
    model: str = ""
    """The built-in model that it runs, if it has one of its own."""
    model_bytes: Count | None = None
    code: Code | None = None

    @property
    def host(self) -> Host:
        return HOSTS[self.runs_in]


class Footprint(Data, frozen=True):
    """Resident memory in bytes, above that of a worker which has only imported the runtime."""

    name: str
    file_bytes: Count
    planned_bytes: Count | None = None
    after_load_bytes: Count | None = None
    after_run_bytes: Count | None = None
    peak_bytes: Count | None = None
    reason: str | None = None
    """Why figures are null."""


class Inspection(Data, frozen=True):
    bare_bytes: Count
    programs: tuple[Footprint, ...]
    """Each in a process of its own. Empty if there is only one, or the run is quick."""
    together: Footprint
    versions: dict[str, str] = {}


class SentenceInfo(Data, frozen=True):
    characters: Count
    input_length: Count
    input_hash: str
    stock_length: Count | None = None
    text: str | None = None
    parts: Count = 1
    text_ms: NonNegative | None = None
    """How long its text took to convert. None if it was frozen."""
    spoken: tuple[Count, Count] = (0, 0)
    """How many English characters take as long to say, on its shortest reading and its longest."""


class Twin(Data, frozen=True):
    """New text with the output length of one of the round's novel sentences."""

    sentence: str
    of: str


class Exchange(Data, frozen=True):
    """The four texts of one turn of a conversation. `short` is among the round's novel ones."""

    short: str
    fed: str
    abandoned: str
    interrupting: str


class Round(Data, frozen=True):
    novel: tuple[str, ...]
    twins: tuple[Twin, ...] = ()
    restart_unseen: str | None = None
    replay: tuple[str, ...] = ()
    """The requests of a log, in order, repeats included."""
    exchanges: tuple[Exchange, ...] = ()

    def __add__(self, other: "Round") -> "Round":
        return replace(self, novel=self.novel + other.novel, twins=self.twins + other.twins)


class StoppingRule(Data, frozen=True):
    """How a run whose number of rounds is open decides that it has enough."""

    first_look: Annotated[int, Meta(ge=2, le=1000)] = 3
    """After how many rounds it begins to spend `early_share`."""
    early_share: Annotated[float, Meta(ge=0.01, le=0.99)] = 0.6
    """How much of the 5% chance of error goes to stopping early. The rest is for the last look."""
    looks_at_once: bool = False
    """Whether a plain difference may end it before `first_look`. If so, the plan's rounds are
    blocks, of which a round takes as many as make its starts worth their time."""


class Plan(Data, frozen=True):
    """Sentences are named by the hash of their text."""

    reserved: tuple[str, ...] = ()
    """The first request, then the warm-up's."""
    rounds: tuple[Round, ...] = ()
    scored: tuple[str, ...] = ()
    shape_probe: tuple[str, ...] = ()
    """Each has a shape of its own. The last round ends with as many as there is time for."""
    has_more_shapes: bool = False
    """Whether the search for those stopped before the end of the corpus."""
    under_load: tuple[str, ...] = ()
    """The texts of a load test's levels, which follow the rounds."""
    stopping: StoppingRule | None = None
    """If set, `rounds` are the most that the run may take."""
    is_short_of_text: bool = False
    """Whether a larger corpus would have given it more rounds."""

    @property
    def has_long_rounds(self) -> bool:
        return bool(self.stopping and self.stopping.looks_at_once)

    @property
    def conversed(self) -> list[str]:
        exchanges = (exchange for round_ in self.rounds for exchange in round_.exchanges)
        return [name for e in exchanges for name in (e.fed, e.abandoned, e.interrupting)]

    def sentence_ids(self) -> list[str]:
        ids = [*self.reserved, *self.scored, *self.shape_probe, *self.under_load, *self.conversed]
        for round_ in self.rounds:
            ids += (*round_.novel, *round_.replay)
            ids += (name for twin in round_.twins for name in (twin.sentence, twin.of))
            ids += filter(None, [round_.restart_unseen])
        return list(dict.fromkeys(ids))


class Header(Data, frozen=True, tag="header", tag_field="type"):
    format: int
    run_id: Annotated[str, Meta(pattern="^[0-9a-f]{8,32}$")]
    started: str
    tool_version: str
    settings: Settings
    machine: Machine
    variants: Annotated[tuple[VariantInfo, ...], Meta(min_length=1)]
    weights: Weights | None = None
    """None if no backend could run, so that nothing was fetched."""
    plan: Plan = Plan()
    sentences: dict[str, SentenceInfo] = {}
    stock_rate: Positive | None = None
    """How much of `stock_length` makes a second. None: as in each sample."""
    corpus_lengths: tuple[Count, ...] = ()
    """Stock lengths of the corpus sentences that were looked at, a fair sample of its shapes."""
    text_methods: tuple[str, ...] = ()
    preparation_ms: dict[str, NonNegative] = {}
    """Work outside the clock: weights, text, shapes, files and reference."""
    notes: tuple[str, ...] = ()
    inspections: dict[str, Inspection] = {}
    """By label, the memory of a variant's exported programs."""
    sampled: bool = False
    """Whether the model draws tokens, so that it is graded by logits and its lengths may vary."""
    minor: Count = 0
    measures: tuple[Measure, ...] = ()
    """Those that plugins add."""
    language: Language | None = None

    @property
    def peers(self) -> list[str]:
        """The variants that bring their own model, and so are graded against one another."""
        others = [v.label for v in self.variants if v.takes_text and not self.is_apart(v.label)]
        return [] if self.settings.checks.reference else others

    def is_apart(self, label: str) -> bool:
        """Whether it is meant to sound unlike the others, and so is judged on its own.

        One built-in engine makes the run a choice of engines, unless the user named a standard.
        """
        reference = self.settings.checks.reference
        has_standard = reference or self.settings.trusts_the_first
        engines = [self._variant(label)] if has_standard else self.variants
        return reference == NO_REFERENCE or any(variant.model for variant in engines)

    def baseline_of(self, label: str) -> str:
        """With `--revisions`, the two sides of a backend are held only against each other."""
        variant = self._variant(label)
        return (variant.baseline or label) if variant.commit else self.variants[0].label

    def is_forced(self, label: str) -> bool:
        """Whether it is scored on the reference's tokens, since its own are one draw of many."""
        return self.sampled and not self._variant(label).takes_text

    def _variant(self, label: str) -> VariantInfo:
        return next(variant for variant in self.variants if variant.label == label)


StoredHeader = defstruct("Header", [("settings", FlatSettings)], bases=(Header,), tag="header")
"""The header as it is on disk."""
