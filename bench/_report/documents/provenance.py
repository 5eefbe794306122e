"""Where a run's figures come from: workload, hardware, versions and command."""

import re
import shlex
from collections.abc import Iterable, Mapping

from bench._analysis.lists import counted, listed
from bench._api.engine import Device
from bench._api.model import Weights
from bench._plan.flags import command_words
from bench._record.header import Machine
from bench._record.locations import FILL_IN, REDACTED
from bench._record.settings import Settings
from bench._report.blocks import Banner, Block, Code, Paragraph
from bench._report.escaping import printable
from bench._report.summary import Summary

_HIDDEN = rf"<hash \w+>|{REDACTED}"
_OPTION_WITH_HIDDEN = re.compile(
    rf"(?<![\w.-])(--[\w-]+(?= )|[\w.-]+(?= ?=))(?: = |[= ])'?[^\s=,']*?(?:{_HIDDEN})"
)
_BANNERS = {
    "synthetic": "SYNTHETIC: these are synthetic, planted costs. No speech model ran.",
    "random": "RANDOM WEIGHTS: the real architecture, untrained. Not comparable with real runs.",
}


def banners(kind_of_weights: str) -> list[Banner]:
    return [Banner(_BANNERS[kind_of_weights])] if kind_of_weights in _BANNERS else []


def openers(weights: Weights | None) -> list[Block]:
    """Return what must come before any figure that was measured on these weights."""
    return [*banners(weights.kind), *map(Paragraph, weights.caveats)] if weights else []


def workload(summary: Summary) -> str:
    return summary.settings.workload.presentation().title(summary)


def footer(summary: Summary) -> str:
    variants = [backend.variant for backend in summary.backends.values()]
    parts = [
        *dict.fromkeys(device_name(v.device, v.driver) for v in variants if _is_gpu(v.device)),
        f"{processor(summary.machine)}, {counted(summary.settings.workers.threads or 0, 'thread')}",
        summary.machine.system,
        versions(variant.versions for variant in variants),
        f"bench {summary.tool_version}",
    ]
    return " · ".join(filter(None, parts))


def processor(machine: Machine) -> str:
    return f"{machine.cpu} ({counted(machine.cores, 'core')})"


def device_name(device: Device | None, driver: str = "") -> str:
    if device is None:
        return ""
    extras = ", ".join(filter(None, [device.architecture, driver and f"driver {driver}"]))
    return (device.name or device.kind) + (f" ({extras})" if extras else "")


def versions(groups: Iterable[Mapping[str, str]]) -> str:
    return ", ".join(dict.fromkeys(f"{name} {v}" for group in groups for name, v in group.items()))


def command(settings: Settings) -> str:
    """Return the command that plans the same run again."""
    presentation = settings.workload.presentation()
    words = command_words(settings, presentation.command, presentation.flags)
    return shlex.join(map(printable, words))


def to_fill_in(command: str) -> list[Block]:
    """Show a command, and say what its reader must put in place of the values that are hidden."""
    shown = re.sub(_HIDDEN, FILL_IN, command)
    if shown == command:
        return [Code(command)]
    names = list(dict.fromkeys(_OPTION_WITH_HIDDEN.findall(command)))
    whose = f" of {listed(names, most=8)}" if names else ""
    advice = f"Private values are not recorded. Replace {FILL_IN} with your own value{whose}."
    return [Code(shown), Paragraph(advice)]


def _is_gpu(device: Device | None) -> bool:
    return device is not None and device.kind != "cpu"
