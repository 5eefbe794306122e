"""The result of a check, and how it is judged.

An estimate meets its target only if its whole interval does, and misses it only if none of it
does. Anything else is undecided, so neither noise nor a small sample helps a check to pass.
"""

from collections.abc import Sequence

from msgspec import Struct

from bench._analysis.stats.ratio import Estimate
from bench._api.attainment import least_share
from bench._record.header import Machine
from bench._report.blocks import Banner, Block, Paragraph, Table
from bench._report.documents.provenance import processor
from bench._report.text import ratio_with_interval

_TOLERANCE = 0.03


class Check(Struct, frozen=True):
    name: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None for a figure without a target, or one too uncertain to be judged."""
    figures: dict[str, float] = {}


def rate(name: str, hits: Sequence[bool], target: str = "", met: bool | None = None) -> Check:
    figures: dict[str, float] = {"hits": sum(hits), "of": len(hits)}
    return Check(name, f"{sum(hits)} of {len(hits)}", target, met, figures)


def true_rate(name: str, right: Sequence[bool], least: float) -> Check:
    return rate(name, right, f"{least:.0%} or more", _reaches(sum(right), len(right), least))


def false_rate(name: str, wrong: Sequence[bool]) -> Check:
    return rate(name, wrong, "at most 5%", _reaches(len(wrong) - sum(wrong), len(wrong), 0.95))


def _reaches(hits: int, trials: int, share: float) -> bool | None:
    if least_share(hits, trials) >= share:
        return True
    return False if 1 - least_share(trials - hits, trials) < share else None


def agrees(name: str, estimate: Estimate) -> Check:
    """Judge a ratio that should be 1."""
    found = estimate.judged(_TOLERANCE)
    met, figures = None, {"ratio": found.ratio}
    if found.low and found.high:
        figures |= {"low": found.low, "high": found.high}
        least, most = 1 / (1 + _TOLERANCE), 1 + _TOLERANCE
        if least <= found.low and found.high <= most:
            met = True
        elif found.high < least or most < found.low:
            met = False
    measured = ratio_with_interval(found.ratio, found.low, found.high)
    return Check(name, measured, f"the whole interval within {_TOLERANCE:.0%}", met, figures)


def calibration_document(checks: Sequence[Check], machine: Machine) -> list[Block]:
    rows = [[check.name, check.measured, check.target, _outcome(check)] for check in checks]
    return [
        Banner("SYNTHETIC: all rows but those over a bare script come from planted costs."),
        Table("Checks with a known answer", ["check", "measured", "target", "result"], rows),
        Paragraph(f"{processor(machine)} · {machine.system}"),
    ]


def _outcome(check: Check) -> str:
    if check.met is None:
        return "undecided" if check.target else ""
    return "met" if check.met else "missed"
