"""A short trial from which `--budget` sizes the run. Its timings are not results."""

import itertools
import statistics
import time
from collections.abc import Sequence
from contextlib import suppress

from bench._plan.pool import Pool, Utterance
from bench._plan.setup import Setup
from bench._plan.size import Pace, Size, fit_budget
from bench._plan.turns import Request
from bench._record.privacy import Scrubber
from bench._record.scenarios import NOVEL, REPEAT
from bench._runner.measure import isolation
from bench._runner.measure.context import ReadyVariant, RunContext
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.prepare.context import PreparationContext
from bench._runner.prepare.stopwatch import Stopwatch
from bench._runner.process.faults import WorkerFault


def size_for_budget(
    budget_s: float,
    variants: Sequence[ReadyVariant],
    pool: Pool,
    reserved: Sequence[Utterance],
    setup: Setup,
    context: PreparationContext,
) -> Size:
    settings, sentences = setup.settings, setup.corpus.sentences
    mean = statistics.fmean(len(sentence.text) for sentence in sentences)
    if not (candidates := list(itertools.islice(pool, 16))):
        return Size(1, 1)
    typical = min(candidates, key=lambda u: abs(len(u.sentence.text) - mean))
    if not all(variant.host.is_started_by_run for variant in variants):
        pool.ready.remove(typical)  # A server that outlives the pilot has then met it.
    context.observer.stage("Timing a pilot, to size the run")
    utterances = {utterance.id: utterance for utterance in (*reserved, typical)}
    warm_up = tuple(utterance.id for utterance in reserved)
    pilot = RunContext(setup, context.workspace, utterances, warm_up, Scrubber())
    pace = _measure_pace(variants, pilot, typical.id)
    # The rest of the preparation, mostly rendering the reference, takes about one short round.
    left = budget_s - (time.monotonic() - context.began) - pace.seconds(Size(1, 1), [REPEAT])
    size = fit_budget(settings, len(sentences), pace, left)
    if pace.seconds(size, settings.scenarios or ()) > left:
        context.note(f"Even {size} will overrun the budget. --quick does less in each round.")
    return size


def _measure_pace(variants: Sequence[ReadyVariant], context: RunContext, sentence: str) -> Pace:
    watch = Stopwatch()
    for ready in variants:
        process = MeasuredProcess.unrecorded(ready, context)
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
