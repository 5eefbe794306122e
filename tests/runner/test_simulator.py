"""The simulation that other tests rest on gives back what was planted in it."""

import math
import statistics

import pytest

from bench._record.events import Failure, Miss, Sample
from simulator import simulate

RUN = "run --scenarios novel --fidelity none --backends"


def times(record):
    return [sample.ms for sample in record.all(Sample)]


def test_a_request_takes_what_was_planted_and_the_clock_adds_it_up(simulation):
    record = simulation.run(f"{RUN} planted[ms=2500,load_s=60]")
    assert times(record) == pytest.approx([2500] * 6 * (2 + 6))
    assert simulation.now == pytest.approx(6 * (60 + 8 * 2.5))


def test_noise_follows_the_seed():
    first, again, other = (times(simulate(f"{RUN} planted[noise=0.2]", s)) for s in (1, 1, 2))
    assert first == again != other
    assert statistics.stdev(map(math.log, first)) == pytest.approx(0.2, rel=0.3)


def test_faults_reach_the_record():
    backends = "a=planted[crash_at=5],b=planted[hang_at=5],c=planted[miss_rate=0.2]"
    record = simulate(f"{RUN} {backends}")
    assert {f.variant: f.status for f in record.all(Failure)} == {"a": "failed", "b": "timeout"}
    assert record.all(Miss)
