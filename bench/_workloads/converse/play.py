"""Plays an exchange: a short reply, a long one that is fed, and an interruption."""

import time
from contextlib import suppress
from functools import partial
from typing import Literal

from msgspec.structs import replace

from bench._api.output import INTACT_DB, Output
from bench._fidelity.clip import describe, sounding_seconds
from bench._fidelity.speech import score_again
from bench._plan.turns import Turn
from bench._probes.family import Family, cpu_seconds, with_descendants
from bench._record.chunks import pack
from bench._record.events import Feeding, Miss, Recheck, Waste
from bench._record.scenarios import FED, INTERRUPTED, NOVEL
from bench._runner.measure.context import RunContext
from bench._runner.measure.ledger import Ledger
from bench._runner.measure.measured_process import MeasuredProcess
from bench._runner.process.faults import Declined, RequestFault, WorkerFault
from bench._worker.conversing import Converser, Fed
from bench._worker.measuring import Spoken
from bench._workloads.converse.feed import script_for, sentences_of
from bench._workloads.converse.figures import ALL_RENDERINGS
from bench._workloads.converse.settings import Converse
from bench._workloads.standard.play import Player

_WINDOW_S, _QUIET_CORES = 0.1, 0.15
_MOST_FAILED_FEEDS = 2
"""In a row. Each may have taken minutes to fail."""


class ConversePlayer(Player):
    def take(
        self, process: MeasuredProcess, turn: Turn, context: RunContext, ledger: Ledger
    ) -> None:
        exchange = _Exchange(process, context, ledger)
        steps = {NOVEL: exchange.reply, FED: exchange.feed, INTERRUPTED: exchange.interrupt}
        for step in turn:
            process.wake()
            steps[step.scenario](step.sentence)


class _Exchange:
    def __init__(self, process: MeasuredProcess, context: RunContext, ledger: Ledger) -> None:
        self._process, self._context, self._ledger = process, context, ledger
        self._speak, self._id = process.engine.speak_by, process.identity.id
        self._family = Family(process.engine.worker.pid)
        self._reply_cpu_s: float | None = None
        self._long_s = 0.0
        """How long the backend took to speak a long reply that it was given whole."""

    def reply(self, sentence: str) -> None:
        before = self._cpu_s()
        if self._process.attempt(NOVEL, sentence):
            self._reply_cpu_s = self._cpu_s_since(before, within_s=1)

    def feed(self, sentence: str) -> None:
        settings, text = self._context.settings, self._text(sentence)
        script = script_for(text, settings.workload_as(Converse).feed, settings.text.seed)
        answers: list[Fed] = []

        def ask() -> tuple[Spoken, Output]:
            fed, output = self._speak(Converser.feed, script.pieces, script.sentences)
            answers.append(fed)
            return fed, output

        if not (output := self._process.attempt(FED, sentence, ask=ask)):
            self._give_up_if_hopeless()
            return
        (fed,) = answers
        ready_ms = [ms for ms, _ in script.sentences] if fed.ends else script.finished_ms
        self._ledger.emit(
            Feeding(
                process=self._id,
                sentence=sentence,
                pieces=pack((ms, len(piece)) for ms, piece in script.pieces),
                sentences=pack(zip(ready_ms, (len(s) for _, s in script.sentences), strict=True)),
                ends=tuple(fed.ends),
            )
        )
        if clip := describe(output, sentence, text):
            self._ledger.emit(replace(clip, variant=self._process.label, scenario=FED))
        began = time.monotonic()
        whole = self._again(FED, sentence)
        self._long_s = time.monotonic() - began
        if whole:
            self._recheck(FED, sentence, output, whole if fed.ends else self._fuller(whole, text))

    def interrupt(self, sentence: str) -> None:
        exchanges = (
            e for round_ in self._ledger.writer.header.plan.rounds for e in round_.exchanges
        )
        long = self._text(next(e.abandoned for e in exchanges if e.interrupting == sentence))
        ask = partial(
            self._speak, Converser.interrupt, list(sentences_of(long)), self._text(sentence)
        )
        is_idle = self._cpu_s_since(self._cpu_s(), within_s=0.5) is not None
        before = self._cpu_s() if is_idle else None
        output = self._process.attempt(INTERRUPTED, sentence, ask=ask)
        if before is None:  # Nothing shows whether it is still at work, so it is given the time.
            time.sleep(self._long_s)
        used_s = self._cpu_s_since(before, within_s=1 + 3 * self._long_s)
        if output and used_s is not None and self._reply_cpu_s is not None:
            cpu_ms = round(1000 * max(0.0, used_s - self._reply_cpu_s), 1)
            self._ledger.emit(Waste(process=self._id, sentence=sentence, cpu_ms=cpu_ms))
        if output:
            self._recheck(INTERRUPTED, sentence, output, self._again(INTERRUPTED, sentence))

    def _again(self, scenario: str, sentence: str) -> Output | None:
        """Speak it whole and undisturbed. Its text is no longer new, so no time is recorded."""
        text = self._text(sentence)
        self._context.show(f"{self._process.label}: speaking again, for its grade")
        with suppress(RequestFault, Declined):
            if scenario == FED:
                return self._speak(Converser.whole, text, list(sentences_of(text)))[1]
            return self._process.alone(sentence, [text])
        return None

    def _fuller(self, whole: Output, text: str) -> Output:
        """A splitter that loses a fed text's last sentence may lose that of the whole text too."""
        with suppress(RequestFault, Declined):
            singly = self._speak(Converser.singly, [(0, each) for each in sentences_of(text)])[1]
            if sounding_seconds(whole) < ALL_RENDERINGS * sounding_seconds(singly):
                return singly
        return whole

    def _recheck(
        self,
        scenario: Literal["fed", "interrupted"],
        sentence: str,
        output: Output,
        again: Output | None,
    ) -> None:
        if again is None or output.kind != "audio":
            return
        sound_s, again_s = sounding_seconds(output), sounding_seconds(again)
        found = score_again(*((output, again) if sound_s < again_s else (again, output)))
        distance_db = found.measures.get(INTACT_DB, found.measures.get("spectral_distance_db"))
        self._ledger.emit(
            Recheck(
                process=self._id,
                scenario=scenario,
                sentence=sentence,
                sound_s=round(sound_s, 3),
                again_s=round(again_s, 3),
                distance_db=distance_db and round(distance_db, 2),
                is_other_speech="other speech" in found.deviations,
            )
        )

    def _give_up_if_hopeless(self) -> None:
        label, ledger = self._process.label, self._ledger
        asked = [e for e in ledger.requests_of(label) if e.scenario == FED][-_MOST_FAILED_FEEDS:]
        if len(misses := [e for e in asked if isinstance(e, Miss)]) == _MOST_FAILED_FEEDS:
            cause = f"{_MOST_FAILED_FEEDS} fed replies in a row failed."
            raise WorkerFault("failed", f"{cause} {misses[-1].reason}")

    def _text(self, sentence: str) -> str:
        return self._context.utterances[sentence].sentence.text

    def _cpu_s(self) -> float | None:
        """Return the CPU time so far of whatever does the work, if that is in sight."""
        ready = self._process.ready
        if not ready.host.is_started_by_run:
            pids = with_descendants(ready.device.pids or ())
            return sum(cpu_seconds(pids).values()) if pids else None
        worker = [] if ready.host.worker_is_client else [self._process.engine.worker.pid]
        return self._family.cpu_s() + sum(cpu_seconds(worker, with_children=False).values())

    def _cpu_s_since(self, before: float | None, within_s: float) -> float | None:
        """Wait for the work to end first. What never rests has no such figure."""
        deadline, last = time.monotonic() + within_s, self._cpu_s()
        while before is not None and last is not None and time.monotonic() < deadline:
            time.sleep(_WINDOW_S)
            earlier, last = last, self._cpu_s()
            if last is not None and abs(last - earlier) < _QUIET_CORES * _WINDOW_S:
                return last - before
        return None
