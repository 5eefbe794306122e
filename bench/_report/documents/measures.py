"""The table of plugins' measures."""

from collections.abc import Mapping, Sequence

from bench._analysis.measures import MeasureFigures
from bench._analysis.stats.ratio import Ratio
from bench._api.measures import Measure
from bench._judge.measure_changes import MeasureChange
from bench._report.blocks import Block, Table
from bench._report.text import MISSING, figure, judged_ratio


def measure_blocks(
    measures: Sequence[Measure], by_label: Mapping[str, Mapping[str, MeasureFigures]]
) -> list[Block]:
    found = [(m, label, of[m.key]) for m in measures for label, of in by_label.items() if of]
    rows = [
        [_heading(m), label, str(f.n), _amount(f.mean, m), _change(f.change), f.reason or ""]
        for m, label, f in found
    ]
    caption = "Plugins' measures: means over new sentences, and ratios with 95% intervals"
    columns = [
        "measure",
        "backend",
        "n",
        "mean",
        "against the baseline",
        "why some are missing",
    ]
    return [Table(caption, columns, rows, figures=range(2, 4))]


def changed_measures(changes: Sequence[MeasureChange]) -> Table:
    rows = [
        [
            _heading(c.measure),
            c.label,
            _amount(c.old_mean, c.measure),
            _amount(c.new_mean, c.measure),
            _change(c.change),
        ]
        for c in changes
    ]
    columns = ["measure", "backend", "old", "new", "change"]
    return Table("Plugins' measures: means over new sentences", columns, rows, range(2, 4))


def _change(found: Ratio | None) -> str:
    verdict = f", {found.verdict}" if found and found.verdict in ("better", "worse") else ""
    return judged_ratio(found, ("lower", "higher")) + verdict


def _heading(measure: Measure) -> str:
    return f"{measure.title} ({measure.better} is better)"


def _amount(value: float | None, measure: Measure) -> str:
    return MISSING if value is None else f"{figure(value)} {measure.unit}".rstrip()
