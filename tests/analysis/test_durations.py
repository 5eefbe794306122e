"""The expected length of an output, among backends that trim silence or vary."""

import random

import pytest
from msgspec.structs import replace

from bench._analysis.durations import StockDurations
from bench._analysis.fidelity import Grader
from bench._analysis.grouping import group
from bench._record.record import read_record
from records import RATE, Costs, write_run


@pytest.fixture
def run(tmp_path):
    """Returns the record, logs and durations of a stock backend and two that take text."""
    variants = dict.fromkeys(("stock", "first", "other"), Costs(100, 100))
    record = read_record(write_run(tmp_path / "run.jsonl", variants, twins=False))

    def with_lengths(**shapes):
        """Each shape gives a sample's seconds of speech and of silence."""
        logs = group(record)
        for log in logs:
            log.info = replace(log.info, takes_text=log.label != "stock")
            shape = shapes.get(log.label, lambda sample: (1.4, 0.6))
            for process in log.processes:
                for index, sample in enumerate(process.samples):
                    speech, silence = (round(seconds * RATE) for seconds in shape(sample))
                    changes = {"output_length": speech + silence, "silence": silence}
                    process.samples[index] = replace(sample, **changes)
        return record, logs, StockDurations(record.header, logs)

    return with_lengths


def grades(record, logs, durations):
    return [Grader(record, logs, durations).summarize(log).grade for log in logs]


@pytest.mark.parametrize("trimming", ["first", "other"])
def test_trimmed_silence_changes_no_rtf_and_is_no_cut(run, trimming):
    record, logs, durations = run(**{trimming: lambda sample: (1.4, 0)})
    assert [durations.seconds(log.samples[-1]) for log in logs] == pytest.approx([2, 2, 2])
    assert grades(record, logs, durations) == ["matches"] * 3


def test_lost_speech_is_a_cut_beside_a_backend_that_trims(run):
    found = run(first=lambda sample: (1.4, 0), other=lambda sample: (0.7, 0.3))
    assert grades(*found) == ["matches", "matches", "broken"]


def test_lengths_are_held_to_a_pipelines_own_spread(run):
    draw = random.Random(0)

    def varying(sample):
        return 2 * draw.lognormvariate(0, 0.08), 0

    record, logs, durations = run(first=varying, other=varying)
    assert min(map(durations.share, logs[2].samples)) < 0.8
    assert grades(record, logs, durations) == ["matches"] * 3
    halved = run(first=varying, other=lambda sample: (varying(sample)[0] / 2, 0))
    assert grades(*halved)[2] == "broken"


def test_a_stream_that_is_sometimes_cut_does_not_pass_for_one_that_varies(run):
    draw = random.Random(0)
    found = run(
        other=lambda sample: (1.4, 0) if draw.random() < 0.15 else (2, 0),
        first=lambda sample: (2, 0),
    )
    assert grades(*found)[2] == "broken"
