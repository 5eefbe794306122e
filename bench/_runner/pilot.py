"""A short trial from which `--budget` sizes the run. Its timings are not results."""

from collections.abc import Sequence
from contextlib import suppress

from bench._plan.size import Pace
from bench._plan.turns import Step
from bench._record.events import Process
from bench._runner import crowding
from bench._runner.entrant import Entrant, Venue
from bench._runner.measured_process import MeasuredProcess
from bench._runner.stopwatch import Stopwatch
from bench._runner.worker import WorkerFault


def measure_pace(entrants: Sequence[Entrant], venue: Venue, sentence: str) -> Pace:
    watch = Stopwatch()
    for entrant in entrants:
        identity = Process(id=0, variant=entrant.label, round=0, caches="empty")
        process = MeasuredProcess(entrant, identity, venue, emit=lambda event: None)
        with suppress(WorkerFault):  # It will fail again in the run, where that is recorded.
            with watch.timing("start"):
                process.start(venue.workspace.new_folder())
            for scenario in ("novel", "repeat"):
                with watch.timing(scenario):
                    process.take((Step(scenario, sentence),))
            if len(entrants) > 1:
                with watch.timing("wait"):
                    crowding.await_quiet(process)
        with watch.timing("start"):
            process.close(gracefully=True)
    seconds = {name: ms / 1000 for name, ms in watch.ms.items()}
    return Pace(*(seconds.get(name, 0.0) for name in ("start", "novel", "repeat", "wait")))
