"""What the user asked for, by role. None leaves the choice to the plan.

Records, reports and flags know each setting by one flat key. Only this module converts.
"""

from collections.abc import Iterator
from typing import Any, Literal, TypeVar

from msgspec import NODEFAULT, Struct, defstruct
from msgspec.structs import asdict, fields

from bench._record.data import Count, Data, Language, NonNegative, Positive, Role, flattened
from bench._workloads.converse.settings import Converse
from bench._workloads.load.settings import Load
from bench._workloads.replay.settings import Replay
from bench._workloads.soak.settings import Soak
from bench._workloads.standard.settings import Workload
from bench._workloads.tune.settings import Tune

WORKLOADS = (Converse, Load, Soak, Replay, Tune)
"""All but the standard one, which a run is if it has the mark of none."""
QUICK_DEADLINE_S, GATE_DEADLINE_S = 240.0, 600.0

CacheMode = Literal["empty", "keep", "user"]
Ceiling = Literal["rtf", "audible", "start", "memory"]
_W = TypeVar("_W", bound=Workload)


class Choice(Data, frozen=True):
    """One item of `--backends`, as typed."""

    backend: str
    label: str = ""
    options: dict[str, str] = {}


NO_REFERENCE = Choice(backend="none")
"""As the reference, it says that the variants are meant to sound different."""

HOW_TO_READ = ("corpus_format", "text_column", "encoding")
"""The keys without which a file of text may give other sentences."""


class Text(Role, frozen=True):
    corpus: str | None = None
    corpus_format: str | None = None
    text_column: str | None = None
    encoding: str | None = None
    language: Language | None = None
    """As given. `Header.language` is what the run settled on."""
    seed: int = 0
    seed_is_open: bool = False
    """No seed was given, so a run whose variants may keep their answers chooses one."""
    record_text: bool = False

    @property
    def chose_its_seed(self) -> bool:
        return self.seed_is_open and self.seed != 0


class Amount(Role, frozen=True):
    sentences: Count | None = None
    processes: Count | None = None
    scenarios: tuple[str, ...] | None = None
    quick: bool = False
    budget_s: Positive | None = None
    shape_cache_s: Positive | None = None
    """How long each variant may spend on showing how many shapes its cache holds."""
    until_gate_tells: bool = False
    """`--fail-slower` was given with no size, so the run takes as long as the gate needs."""

    @property
    def deadline_s(self) -> float | None:
        implied = QUICK_DEADLINE_S if self.quick else GATE_DEADLINE_S * self.until_gate_tells
        return self.budget_s or implied or None


class Workers(Role, frozen=True):
    threads: Count | None = None
    sequential: bool = False
    cache: CacheMode = "empty"
    timeout_s: Positive = 600.0
    memory_limit_bytes: Count | None = None


class Checks(Role, frozen=True):
    fidelity: Literal["few", "all", "none"] = "few"
    reference: Choice | None = None
    measures: tuple[str, ...] = ()
    """The probes and scorers that are asked for, beside those that run by default."""
    transcribe: str | None = None
    """The model that transcribes the scored outputs."""
    save_audio: str | None = None

    @property
    def reference_backend(self) -> Choice | None:
        return None if self.reference == NO_REFERENCE else self.reference


class Thresholds(Role, frozen=True):
    min_effect: NonNegative = 0.03
    fail_slower: NonNegative | None = None
    fail_memory: NonNegative | None = None
    fail_above: tuple[tuple[Ceiling, Positive], ...] = ()
    """In milliseconds or bytes, where the figure has a unit."""


class AsTyped(Role, frozen=True):
    """What it takes to print the command again."""

    implied: tuple[str, ...] = ()
    """Keys that were left to defaults which a repeated command would find by itself."""
    overruled: tuple[str, ...] = ()
    """Keys that were given another value than bench.toml's, so that a command must state them."""
    spellings: dict[str, tuple[str, ...]] = {}
    """By key, how it is typed at the top of the git repository, with nothing private in it."""


class Settings(Data, frozen=True):
    model: str = ""
    model_options: dict[str, str] = {}
    backends: tuple[Choice, ...] = ()
    sweeps: tuple[str, ...] = ()
    revisions: tuple[str, ...] = ()
    """The old and the new."""
    plugins: tuple[str, ...] = ()
    text: Text = Text()
    amount: Amount = Amount()
    workers: Workers = Workers()
    checks: Checks = Checks()
    thresholds: Thresholds = Thresholds()
    as_typed: AsTyped = AsTyped()
    workload: Workload = Workload()

    @staticmethod
    def of(**keys: Any) -> "Settings":
        """Make settings from flat keys. This is where the workload is chosen."""
        flat = asdict(FlatSettings(**keys))
        workload = next((kind for kind in WORKLOADS if flat[kind.mark]), Workload)
        for name, role in (_ROLES | {"workload": workload}).items():
            flat[name] = role(**{key: flat[key] for key in role.__struct_fields__})
        return Settings(**{name: flat[name] for name in Settings.__struct_fields__})

    def flat(self) -> dict[str, Any]:
        """Those of other workloads are there too, with their defaults."""
        mark = {self.workload.mark: True} if self.workload.mark else {}
        return asdict(FlatSettings(**mark | flattened(self)))

    @property
    def trusts_the_first(self) -> bool:
        """Whether the first variant's sound is the one that the others must keep."""
        return bool(self.revisions) or self.workload.trusts_the_first

    def changed(self, **keys: Any) -> "Settings":
        return Settings.of(**self.flat() | keys)

    def workload_as(self, kind: type[_W]) -> _W:
        """For a workload's own code, which no other workload leads to."""
        assert isinstance(self.workload, kind)
        return self.workload


def _keys(struct: type[Struct]) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name, the type and the default of each."""
    for each in fields(struct):
        if each.required:
            yield each.name, each.type | None, None
        elif each.name not in _ROLES:
            make = each.default_factory
            yield each.name, each.type, each.default if make is NODEFAULT else make()


_ROLES = {f.name: f.type for f in fields(Settings) if isinstance(getattr(Settings(), f.name), Role)}
FlatSettings = defstruct(
    "Settings",
    [
        *((kind.mark, bool, False) for kind in WORKLOADS),
        *(key for struct in (Settings, *_ROLES.values(), *WORKLOADS) for key in _keys(struct)),
    ],
)
