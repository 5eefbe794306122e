"""The report of `bench shapes`."""

from bench._analysis.shapes import Shapes
from bench._report.blocks import Block, Notes, Paragraph, Table
from bench._report.documents import provenance


def shapes_document(shapes: Shapes) -> list[Block]:
    warm = shapes.warm_up
    lead = (
        f"{shapes.model} gives {shapes.shapes:,} output lengths for {shapes.sentences:,} "
        f"sentences of {shapes.corpus}."
    )
    if warm:
        lead += (
            f" The {warm.sentences:,} sentences of {warm.name} warm {warm.shapes:,} shapes, "
            f"which cover {warm.coverage:.0%} of them."
        )
    columns = ["requests served", "next is seen", "seen so far", "shapes met"]
    columns += ["next, with warm-up"] * bool(warm)
    rows = [
        [
            f"{'~' * point.extrapolated}{point.requests:,}",
            f"{point.next_seen:.0%}",
            f"{point.seen_so_far:.0%}",
            f"{point.shapes_met:,.0f}",
            f"{point.next_seen_after_warm_up or 0:.0%}",
        ][: len(columns)]
        for point in shapes.curve
    ]
    caption = "The share of new sentences whose shape a process has already met"
    beyond = "Rows marked ~ lie beyond the corpus. They are extrapolated, and tend to be too high."
    return [
        *provenance.openers(shapes.weights),
        Paragraph(lead, is_lead=True),
        Table(caption, columns, rows, figures=range(len(columns))),
        Notes([beyond]),
    ]
