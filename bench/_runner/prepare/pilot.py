"""A short trial from which `--budget` sizes the run. Its timings are not results."""

from collections.abc import Sequence
from contextlib import suppress

from bench._plan.size import Pace
from bench._plan.turns import Request
from bench._record.events import Process
from bench._record.scenarios import NOVEL, REPEAT
from bench._runner.measure import isolation
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.prepare.stopwatch import Stopwatch
from bench._runner.process.worker import WorkerFault


def measure_pace(variants: Sequence[ReadyVariant], context: RunContext, sentence: str) -> Pace:
    watch = Stopwatch()
    for ready in variants:
        identity = Process(id=0, variant=ready.label, round=0, caches="empty")
        process = MeasuredProcess(ready, identity, context, emit=lambda event: None)
        with suppress(WorkerFault):  # It will fail again in the run, where that is recorded.
            with watch.timing("start"):
                process.start(context.workspace.new_folder())
            for scenario in (NOVEL, REPEAT):
                with watch.timing(scenario):
                    process.take((Request(scenario, sentence),))
            if len(variants) > 1:
                with watch.timing("wait"):
                    isolation.await_quiet(process)
        with watch.timing("start"):
            process.close(gracefully=True)
    seconds = {name: ms / 1000 for name, ms in watch.ms.items()}
    return Pace(*(seconds.get(name, 0.0) for name in ("start", NOVEL, REPEAT, "wait")))
