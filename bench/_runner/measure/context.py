"""A variant that is ready to be timed, and what every process of a run shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench._api.engine import Device
from bench._api.hosts import HOSTS, Host, RunsIn
from bench._api.model import Artifact, Weights
from bench._plan.pool import Utterance
from bench._plan.setup import Setup
from bench._plan.variants import Variant
from bench._probes.gpu import Card, NoCard, open_card
from bench._record.exports import Exported
from bench._record.privacy import Scrubber
from bench._record.settings import Settings
from bench._runner.measure.outlines import Outlines
from bench._runner.observer import Observer
from bench._runner.process.workspace import Workspace, variant_environment


@dataclass(frozen=True, eq=False)
class ReadyVariant:
    variant: Variant
    form: str
    artifact: Artifact
    device: Device
    versions: dict[str, str]
    exported: Exported | None = None
    card: Card | None = None
    why_no_card: str = ""
    weights: Weights | None = None
    """Those of its own model."""

    def with_card(self) -> "ReadyVariant":
        try:
            return replace(self, card=open_card(self.device, variant_environment(self.variant)))
        except NoCard as reason:
            return replace(self, why_no_card=str(reason))

    @property
    def label(self) -> str:
        return self.variant.label

    @property
    def files(self) -> list[str]:
        exported = self.exported.folder.iterdir() if self.exported else ()
        return [*self.artifact.files.values(), *(str(f) for f in exported if f.is_file())]

    @property
    def model_bytes(self) -> int | None:
        """An exported model needs none of the files that it was made from."""
        files = map(Path, self.files[len(self.artifact.files) * bool(self.exported) :])
        return sum(file.stat().st_size for file in files if file.is_file()) or None

    @property
    def runs_in(self) -> RunsIn:
        return "elsewhere" if self.device.is_external else self.variant.spec.runs_in

    @property
    def host(self) -> Host:
        return HOSTS[self.runs_in]


@dataclass(frozen=True)
class RunContext:
    setup: Setup
    variants: Sequence[ReadyVariant]
    workspace: Workspace
    observer: Observer
    utterances: Mapping[str, Utterance]
    reserved: tuple[str, ...]
    scrubber: Scrubber
    opened_s: float
    """How much of the budget was spent before timing began."""
    outlines: Outlines = field(default_factory=Outlines)

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    def show(self, activity: str) -> None:
        self.observer.progress(activity, self.workspace.budget.progress())
