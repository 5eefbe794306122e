"""The report of `bench compare`."""

from bench._analysis.fidelity import FidelityFigures
from bench._decide.changes import Changes
from bench._decide.gates import regressions
from bench._record.scenarios import BASIC
from bench._report.blocks import Block, Notes, Paragraph, Table
from bench._report.documents import provenance
from bench._report.documents.measures import changed_measures
from bench._report.text import MISSING, counted, duration, judged_ratio, size

_NOTABLE_MEMORY = 0.05


def changes_document(changes: Changes) -> list[Block]:
    times = [
        [
            *(backend.label, time.scenario, duration(time.old_mean_ms), duration(time.new_mean_ms)),
            judged_ratio(time),
        ]
        for backend in changes.backends
        for time in backend.times
    ]
    others = []
    for backend in changes.backends:
        label = backend.label
        if backend.times:
            others += [
                [
                    label,
                    f"{m.kind} memory",
                    size(m.old_bytes),
                    f"{size(m.new_bytes)} ({round(100 * (m.ratio - 1)):+}%)",
                ]
                for m in backend.memory
            ]
            others.append(
                [label, "grade", _audio(backend.old_fidelity), _audio(backend.new_fidelity)]
            )
        else:
            others.append([label, "status", backend.old_status, backend.new_status])
    differences = [
        [name, a or MISSING, b or MISSING] for name, (a, b) in changes.differences.items()
    ]
    caption = (
        f"Mean time over {counted(changes.rounds, 'round')}. The 95% intervals are widened, since "
        "the runs were not interleaved."
    )
    return [
        *provenance.banners(changes.weights),
        Paragraph(_finding(changes), is_lead=True),
        Notes(changes.tripped),
        Table(caption, ["backend", "scenario", "old", "new", "new over old"], times, range(2, 4)),
        changed_measures(changes.measures),
        Table("Memory, grade and status", ["backend", "what", "old", "new"], others),
        Table("What differed in the environment", ["what", "old", "new"], differences)
        if differences
        else Paragraph("Nothing that was recorded differed in the environment."),
        Notes(changes.warnings),
    ]


def _finding(changes: Changes) -> str:
    if changes.tripped:
        return "A gate tripped."
    moved = [
        f"`{backend.label}` is {verdict} on {', '.join(scenarios)}"
        for backend in changes.backends
        for verdict in ("slower", "faster")
        if (
            scenarios := [
                t.scenario for t in backend.times if t.verdict == verdict and t.scenario in BASIC
            ]
        )
    ]
    moved += (regression for backend in changes.backends for regression in regressions(backend))
    moved += (
        f"`{backend.label}` has {peak.ratio - 1:+.0%} {peak.kind} memory"
        for backend in changes.backends
        for peak in backend.memory
        if abs(peak.ratio - 1) > _NOTABLE_MEMORY
    )
    moved += (
        f"`{m.label}` is {m.change.verdict} on {m.measure.title}"
        for m in changes.measures
        if m.change and m.change.verdict in ("better", "worse")
    )
    if not any(backend.times for backend in changes.backends):
        moved.append("Nothing was measured in both runs")
    return f"{'; '.join(moved)}." if moved else "No change in request time or memory is shown."


def _audio(fidelity: FidelityFigures) -> str:
    spectral = fidelity.spectral_correlation
    details = [*fidelity.deviations, *([] if spectral is None else [f"spectral r {spectral:.3f}"])]
    return (fidelity.grade or MISSING) + (f" ({', '.join(details)})" if details else "")
