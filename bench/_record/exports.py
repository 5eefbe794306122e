"""What an export cost and wrote, as the cache keeps it and as `bench export` reports it."""

from pathlib import Path

from msgspec import Struct

from bench._api.export import Program
from bench._api.model import Weights
from bench._api.options import OptionValue
from bench._record.header import Inspection, Status


class StepCost(Struct, frozen=True):
    stage: str
    program: str
    step: str
    seconds: float
    peak_rss_bytes: int


class ExportedFile(Struct, frozen=True):
    size_bytes: int
    sha256: str


class Export(Struct, frozen=True):
    options: dict[str, OptionValue]
    versions: dict[str, str]
    steps: list[StepCost]
    programs: list[Program]
    files: dict[str, ExportedFile]


class Exported(Struct, frozen=True):
    export: Export
    folder: Path
    is_fresh: bool
    """Whether it was made just now, and not found in the cache."""

    @property
    def programs(self) -> list[Path]:
        return [self.folder / program.file for program in self.export.programs]


class ExportOutcome(Struct, frozen=True):
    status: Status = "ok"
    reason: str | None = None
    folder: str | None = None
    cached: bool = False
    export: Export | None = None
    steps_to_failure: list[StepCost] = []
    log: str = ""
    inspection: Inspection | None = None


class ExportResults(Struct, frozen=True):
    """As JSON, this is `bench export --format json`."""

    weights: Weights | None
    backends: dict[str, ExportOutcome]
