"""The backend's side of the API. The core owns the clock; an engine does the work."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bench._api.errors import Unavailable
from bench._api.feed import Feed
from bench._api.options import Options, OptionValue
from bench._api.output import Output, Produced


@dataclass(frozen=True)
class Device:
    kind: str = "cpu"
    """cpu, cuda, rocm, mps or a plugin's own. The core has driver probes for cuda and rocm."""
    name: str = ""
    architecture: str = ""
    index: int = 0
    """As the runtime counts devices."""
    uuid: str = ""
    """Finds the card among the driver's. Never recorded."""
    address: str = ""
    """A hash that names a server's port. Variants that start one there never run side by side."""
    is_external: bool = False
    """Whether a process that the worker did not start does the work. Its start and its memory
    cannot be measured. This overrules `BackendSpec.runs_in`, for a backend that has both ways."""
    remedy: str = ""
    """What the user can do about `is_external`, or else about a shared `address`."""
    pids: tuple[int, ...] | None = ()
    """With `is_external`, the processes of this machine that do the work, so that it is not taken
    for noise. None if they are here but out of sight, as in a container. Never recorded."""
    instance: str = ""
    """With `is_external`, a hash that two runs share only if they surely met the same server."""


@dataclass(frozen=True)
class Evidence:
    """Proof of what ran, read back from the runtime and not copied from the options."""

    settings: dict[str, OptionValue]
    """The effective settings. Results are grouped by them, so they say nothing of the machine."""
    versions: dict[str, str] = field(default_factory=dict)
    details: dict[str, OptionValue] = field(default_factory=dict)
    """What else was observed, such as the kernels that ran."""
    fallback: str | None = None
    """Why this was not the named backend, if it was not."""
    notes: tuple[str, ...] = ()
    """Footnotes, as whole sentences in which `{label}` stands for the row. Each is shown once."""


@dataclass(frozen=True)
class AllocatorPeaks:
    allocated_bytes: int | None
    reserved_bytes: int


@dataclass(frozen=True)
class Span:
    """One interval of a profile. Stages and operators nest on the host; kernels run on a GPU."""

    name: str
    kind: Literal["request", "stage", "operator", "kernel"]
    start_us: float
    duration_us: float


@dataclass(frozen=True)
class EngineContext:
    options: Options
    threads: int
    exported: str | None = None
    """The folder that the backend's `Exporter` wrote, if it has one."""


class Engine(ABC):
    """Runs one form of any model. Its methods are called on the worker's main thread, unless
    `concurrency` says otherwise."""

    def __init__(self, context: EngineContext) -> None:
        """Keep this free of side effects: several engines are checked in one process."""
        self.context = context

    def check(self) -> Device:
        """Return the device that would be used, or raise `Unavailable` with the remedy."""
        return Device()

    def configure(self) -> None:  # noqa: B027
        """Set what is global to the process, such as threads, before the form is made."""

    @abstractmethod
    def load(self, form: Any) -> None:
        """Take the form. Timed as `load`, with `configure` and the making of the form."""

    def warm_up(self) -> None:  # noqa: B027
        """Do the backend's declared warm-up, such as captures. Timed, after the first request."""

    @abstractmethod
    def stage(self, model_input: Any) -> Any:
        """Turn the model's input into a host-side request. Not timed: touch no device here."""

    @abstractmethod
    def synthesize(self, request: Any) -> Produced:
        """Return the output in host memory, whole or in chunks. Timed."""

    @abstractmethod
    def evidence(self) -> Evidence:
        """Read back what is in effect. Called after the warm-up and after the last sample."""

    def audit(self, request: Any) -> Evidence:
        """Give evidence that may cost an untimed request. Called once a run, after timing."""
        return self.evidence()

    def follow(self, request: Any, tokens: Sequence[Sequence[int]] | None) -> Output:
        """For sampled models: take these tokens in place of draws, and set `Output.steps`.

        With None, draw as usual. Not timed, but it must run what `synthesize` runs.
        """
        raise Unavailable("This backend cannot follow given tokens.", "Pass `--fidelity none`.")

    def concurrency(self) -> int:
        """How many requests it can take at once. Above 1, `bench load` calls `stage`, `synthesize`
        and `synchronize` from that many threads. Otherwise requests queue for it."""
        return 1

    def takes_pieces(self) -> bool:
        """Whether it can `feed`. If not, `bench converse` gives it a sentence at a time."""
        return False

    def feed(self, pieces: Feed) -> Produced:
        """As `synthesize`, for text that is still arriving."""
        raise Unavailable("This backend takes whole sentences.", "Use `synthesize`.")

    def hang_up(self) -> None:  # noqa: B027
        """End the request that is under way, if a client could. Called from any thread, and
        perhaps often. Its stream is closed afterwards, and may raise `RequestFailed`."""

    def counts(self) -> Mapping[str, float]:
        """Return running totals, such as graphs compiled. Each step's increase is recorded."""
        return {}

    def profile(self, requests: Sequence[Any]) -> Sequence[Span]:
        """Speak each under the runtime's profiler, with a span of the kind "request" for each."""
        raise Unavailable("This backend has no profiler.", "Profile another.")

    def seed(self, seed: int) -> None:  # noqa: B027
        """Seed whatever randomness the runtime has."""

    def synchronize(self) -> None:  # noqa: B027
        """Wait for the device. Called before the clock starts and before it stops."""

    def exercise(self) -> None:  # noqa: B027
        """Give a GPU a little work that touches no shape cache, to raise its clocks."""

    def child_peak(self) -> int | None:
        """Return the peak resident bytes of a process that ended since the last call.

        The core's probe looks at children ten times a second, and sees none after its end.
        """
        return None

    def allocator_peaks(self) -> AllocatorPeaks | None:
        """Return the device allocator's peaks since the last call."""
        return None
