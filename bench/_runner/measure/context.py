"""A variant that is ready to be timed, and what every process of a run shares."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from bench._api.engine import Device
from bench._api.hosts import HOSTS, Host, RunsIn
from bench._api.model import Artifact
from bench._plan.pool import Utterance
from bench._plan.variants import Variant
from bench._probes.card import Card, NoCard
from bench._probes.gpu import open_card
from bench._record.header import Settings
from bench._record.privacy import Scrubber
from bench._runner.process.workspace import Workspace, variant_environment


@dataclass(frozen=True, eq=False)
class ReadyVariant:
    variant: Variant
    form: str
    artifact: Artifact
    device: Device
    card: Card | None
    why_no_card: str = ""

    @classmethod
    def of(cls, variant: Variant, form: str, artifact: Artifact, device: Device) -> "ReadyVariant":
        try:
            card = open_card(device, variant_environment(variant))
        except NoCard as reason:
            return cls(variant, form, artifact, device, None, str(reason))
        return cls(variant, form, artifact, device, card)

    @property
    def label(self) -> str:
        return self.variant.label

    @property
    def runs_in(self) -> RunsIn:
        return "elsewhere" if self.device.is_external else self.variant.spec.runs_in

    @property
    def host(self) -> Host:
        return HOSTS[self.runs_in]


@dataclass(frozen=True)
class RunContext:
    settings: Settings
    workspace: Workspace
    utterances: Mapping[str, Utterance]
    reserved: tuple[str, ...]
    scrubber: Scrubber
    opened: float = field(default_factory=time.monotonic)
