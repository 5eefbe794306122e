"""What changed between two runs. As JSON, `Changes` is `bench compare --format json`."""

from msgspec import Struct

from bench._analysis.fidelity import FidelityFigures
from bench._analysis.stats.ratio import Ratio
from bench._decide.measure_changes import MeasureChange


class TimeChange(Ratio, frozen=True):
    scenario: str
    old_mean_ms: float
    new_mean_ms: float


class MemoryChange(Struct, frozen=True):
    kind: str
    old_bytes: int
    new_bytes: int
    ratio: float


class BackendChange(Struct, frozen=True):
    label: str
    old_status: str
    new_status: str
    times: list[TimeChange] = []
    memory: list[MemoryChange] = []
    old_fidelity: FidelityFigures = FidelityFigures()
    new_fidelity: FidelityFigures = FidelityFigures()
    lost: list[str] = []
    """Scenarios and kinds of memory that only the old run has."""
    failed_requests: int = 0
    """In the new run."""


class Changes(Struct, frozen=True):
    weights: str
    model: str
    rounds: int
    backends: list[BackendChange]
    differences: dict[str, tuple[str | None, str | None]]
    warnings: list[str]
    tripped: list[str]
    measures: list[MeasureChange] = []
