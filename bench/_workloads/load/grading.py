"""Grades a level's outputs: each on its own, and a sample against the same text spoken alone."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bench._analysis.faults import find_faults, outputs_of
from bench._analysis.grouping import group
from bench._analysis.voices import is_really_broken
from bench._api.output import VARIATION_DB, Fidelity
from bench._record.events import Level
from bench._record.header import SentenceInfo
from bench._record.record import Record
from bench._runner.measure.context import RunContext
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.measure.scorers import ScorerClient
from bench._runner.process.faults import Declined, RequestFault
from bench._worker.output_files import save_output


def against_alone(
    kept: Mapping[tuple[str, Path], list[Any]],
    process: MeasuredProcess,
    context: RunContext,
    sentences: Mapping[str, SentenceInfo],
) -> dict[str, Fidelity]:
    """`kept` has the inputs of each sentence whose output is in a file."""
    graded: dict[str, Fidelity] = {}
    drawn: dict[str, Fidelity] = {}
    with ScorerClient(context) as scorers:
        for (sentence, output), inputs in kept.items():
            first, second = output.with_name("alone.npz"), output.with_name("again.npz")
            with suppress(RequestFault, Declined):
                save_output(process.alone(sentence, inputs), first)
                if (found := scorers.grade(output, first)).grade == "matches":
                    graded[sentence] = found
                    continue
                save_output(process.alone(sentence, inputs), second)
                own = scorers.grade_again(second, first)
                varies = VARIATION_DB in own.measures or own.grade == "broken"
                (drawn if varies else graded)[sentence] = scorers.grade(output, first, second)
    broken = {name: found for name, found in drawn.items() if found.grade == "broken"}
    is_real = is_really_broken([*(graded | drawn).items()], sentences)
    return graded | dict.fromkeys(drawn, Fidelity("matches")) | (broken if is_real else {})


def with_faults(level: Level, record: Record) -> Level:
    """Add the outputs that fail on their own to its grades, so that the search stops there."""
    log = next(g for g in group(record) if any(p.identity.id == level.process for p in g.processes))
    own = outputs_of((), [level])
    found = find_faults([*log.outputs, *own], record.header, log.info) if log.speaks else []
    among = set(own)
    faults = {
        fault.output.sentence: Fidelity("broken", deviations=(fault.words,))
        for fault in found
        if fault.output in among
    }
    return replace(level, graded=level.graded | faults)
