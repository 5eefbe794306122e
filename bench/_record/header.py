"""The first line of a record: what was asked for, on what machine, and the work planned."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from bench._api.engine import Device
from bench._api.hosts import HOSTS, Host, RunsIn
from bench._api.measures import Measure
from bench._api.model import Weights

FORMAT = 1
MINOR = 1
"""Counts the additions to a format. `upgrade.py` fills them in for earlier records."""
QUICK_DEADLINE_S = 240.0

# Bounded, so that no arithmetic on an edited record can overflow.
Count = Annotated[int, Meta(ge=0, le=2**53)]
Positive = Annotated[float, Meta(ge=1e-9, le=1e12)]
NonNegative = Annotated[float, Meta(ge=0, le=1e12)]

Failed = Literal["unavailable", "fallback", "failed", "timeout", "out-of-memory"]
Status = Literal["ok", Failed]
CacheMode = Literal["empty", "keep", "user"]


class Data(Struct, frozen=True, kw_only=True):
    """Readers pass over fields that they do not know, so a new one needs only a default."""


Language = Annotated[str, Meta(pattern="^[a-z0-9-]{2,50}$")]


class Choice(Data, frozen=True):
    """One item of `--backends`, as typed."""

    backend: str
    label: str = ""
    options: dict[str, str] = {}


class Settings(Data, frozen=True):
    """What the user asked for. None leaves the choice to the plan."""

    model: str = ""
    model_options: dict[str, str] = {}
    backends: tuple[Choice, ...] = ()
    sweeps: tuple[str, ...] = ()
    corpus: str | None = None
    sentences: Count | None = None
    processes: Count | None = None
    scenarios: tuple[str, ...] | None = None
    quick: bool = False
    budget_s: Positive | None = None
    seed: int = 0
    seed_is_open: bool = False
    """No seed was given, so a run whose variants may keep their answers chooses one."""
    threads: Count | None = None
    sequential: bool = False
    cache: CacheMode = "empty"
    timeout_s: Positive = 600.0
    memory_limit_bytes: Count | None = None
    min_effect: NonNegative = 0.03
    fidelity: Literal["few", "all", "none"] = "few"
    reference: Choice | None = None
    save_audio: str | None = None
    record_text: bool = False
    corpus_format: str | None = None
    text_column: str | None = None
    replay: bool = False
    soak_s: Positive | None = None
    """Makes the run a soak, whose variants share this much time for their requests."""
    measures: tuple[str, ...] = ()
    """The probes and scorers that are asked for, beside those that run by default."""
    revisions: tuple[str, ...] = ()
    """The old and the new."""
    level_s: Positive | None = None
    """Makes the run a load test, each of whose levels lasts this long."""
    listeners: tuple[Count, ...] = ()
    rates: tuple[Positive, ...] = ()
    """With neither of those two, it searches for the capacity."""
    audible_limit_ms: NonNegative = 1000.0
    stall_limit_ms: NonNegative = 100.0
    repeat_rate: Annotated[float, Meta(ge=0, le=1)] = 0.0
    encoding: str | None = None
    shape_cache_s: Positive | None = None
    """How long each variant may spend on showing how many shapes its cache holds."""
    implied: tuple[str, ...] = ()
    """Fields that were left to defaults which a repeated command would find by itself."""
    overruled: tuple[str, ...] = ()
    """Fields that were given another value than bench.toml's, so that a command must state them."""
    spellings: dict[str, tuple[str, ...]] = {}
    """By field, how it is typed at the top of the git repository, with nothing private in it."""
    plugins: tuple[str, ...] = ()
    fail_slower: NonNegative | None = None
    fail_memory: NonNegative | None = None
    transcribe: str | None = None
    """The model that transcribes the scored outputs."""
    language: Language | None = None
    """As given. `Header.language` is what the run settled on."""
    is_tuning: bool = False
    """Makes the run a search for the best variant. The rest are its traffic and its limits."""
    life_requests: Annotated[int, Meta(ge=1, le=2**53)] = 1000
    max_memory_bytes: Count | None = None
    allow_differs: bool = False
    by: Literal["time", "audible", "stall"] = "time"
    traffic_lengths: tuple[Count, ...] = ()

    @property
    def deadline_s(self) -> float | None:
        return self.budget_s or (QUICK_DEADLINE_S if self.quick else None)

    @property
    def chose_its_seed(self) -> bool:
        return self.seed_is_open and self.seed != 0

    @property
    def workload(self) -> str:
        """The name of the modules, one in each `workloads` package, that define the run."""
        marks = {
            "load": self.level_s,
            "soak": self.soak_s,
            "replay": self.replay,
            "tune": self.is_tuning,
        }
        return next((name for name, mark in marks.items() if mark), "standard")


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


class Twin(Data, frozen=True):
    """New text with the output length of one of the round's novel sentences."""

    sentence: str
    of: str


class Round(Data, frozen=True):
    novel: tuple[str, ...]
    twins: tuple[Twin, ...] = ()
    restart_unseen: str | None = None
    replay: tuple[str, ...] = ()
    """The requests of a log, in order, repeats included."""


class StoppingRule(Data, frozen=True):
    """How a run whose number of rounds is open decides that it has enough."""

    first_look: Annotated[int, Meta(ge=2, le=1000)] = 3
    """After how many rounds it may first stop."""
    early_share: Annotated[float, Meta(ge=0.01, le=0.99)] = 0.6
    """How much of the 5% chance of error goes to stopping early. The rest is for the last look."""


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

    def sentence_ids(self) -> list[str]:
        ids = [*self.reserved, *self.scored, *self.shape_probe, *self.under_load]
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
        return [] if self.settings.reference else [v.label for v in self.variants if v.takes_text]

    def baseline_of(self, label: str) -> str:
        """With `--revisions`, the two sides of a backend are held only against each other."""
        variant = self._variant(label)
        return (variant.baseline or label) if variant.commit else self.variants[0].label

    def is_forced(self, label: str) -> bool:
        """Whether it is scored on the reference's tokens, since its own are one draw of many."""
        return self.sampled and not self._variant(label).takes_text

    def _variant(self, label: str) -> VariantInfo:
        return next(variant for variant in self.variants if variant.label == label)
