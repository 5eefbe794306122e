"""Feeds an engine text as it arrives, and interrupts it as a listener would."""

import itertools
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

from bench._api.engine import Engine
from bench._api.errors import RequestFailed
from bench._api.feed import Feed
from bench._api.output import Deferred, Encoded, Output, Produced
from bench._api.playback import first_audible
from bench._worker.measuring import (
    Answer,
    Measurer,
    Spoken,
    copied,
    heeding_retry_after,
    joined,
    ms_since,
)

_MORE_THAN_A_HEADER = 128
_HANG_UP_AGAIN_S = 0.002
"""A request that was about to begin is not ended by the first."""


@dataclass(frozen=True)
class Fed(Spoken):
    ends: list[int] = field(default_factory=list)
    """Where each sentence's audio ends, if the engine was given whole sentences."""


class Converser:
    def __init__(self, measurer: Measurer) -> None:
        self._measurer = measurer

    def feed(self, pieces: list[tuple[float, str]], sentences: list[tuple[float, str]]) -> Fed:
        """Both are the same text, with the milliseconds at which each part is due."""
        measurer, engine = self._measurer, self._measurer.engine
        if engine.takes_pieces():
            return Fed(**vars(measurer.timed(lambda: engine.feed(Feed(pieces)))))
        return self.singly(sentences)

    def singly(self, sentences: list[tuple[float, str]]) -> Fed:
        """Make a request of each sentence, when it is due."""
        measurer, engine = self._measurer, self._measurer.engine
        cpu, start, answers = time.process_time(), time.perf_counter_ns(), []
        for sentence in Feed(sentences):
            with heeding_retry_after():
                produced = measurer.produce(sentence)
                if isinstance(produced, Deferred):  # The next request may reuse its file.
                    produced = produced.convert()
                answer = Answer(
                    copied(produced) if isinstance(produced, Output) else produced, start
                )
            engine.synchronize()
            answers.append((answer, ms_since(start)))
        timing, outputs = measurer.stop(start), [answer.output() for answer, _ in answers]
        sizes = [int(output.values.size) for output in outputs]
        chunks = [
            c for (a, ms), n in zip(answers, sizes, strict=True) for c in a.chunks or [(ms, n)]
        ]
        spoken = measurer.spoken(timing, cpu, lambda: joined(outputs), chunks)
        return Fed(**vars(spoken), ends=list(itertools.accumulate(sizes)))

    def whole(self, text: str, sentences: list[str]) -> Spoken:
        """Speak what was fed, with all of it there from the start."""
        if self._measurer.engine.takes_pieces():
            return self._measurer.synthesize([text])
        return self.singly([(0, sentence) for sentence in sentences])

    def interrupt(self, long: list[str], short: str) -> Spoken:
        """The short reply's clock starts when the long one is first heard."""
        measurer, engine = self._measurer, self._measurer.engine
        # Nothing may come between the sentences, such as a wait for text, that would leave it idle.
        pieces = Feed((0, f"{sentence} ") for sentence in long)
        requests = (
            iter([engine.feed(pieces)]) if engine.takes_pieces() else map(measurer.produce, long)
        )
        with closing(_Listener(engine)) as listener:
            listener.listen(requests)
        del requests  # A generator that was wrapped in others is closed when the last is dropped.
        return measurer.timed(lambda: measurer.produce(short), start=listener.left_at)


class _Listener:
    """Takes audio as it comes, as a client does, and hangs up at the first sound."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._played_until = 0
        self.left_at: int | None = None
        """In nanoseconds, as is the time above."""
        self._is_over = threading.Event()
        self._hanging_up = threading.Thread(target=self._hang_up_when_due, daemon=True)

    def listen(self, requests: Iterator[Produced]) -> None:
        try:
            for produced in requests:
                if isinstance(produced, Output | Deferred):
                    # The next sentence is asked for as this one is handed to the player.
                    was_heard = self.left_at is not None
                    self._play(produced.convert() if isinstance(produced, Deferred) else produced)
                    if was_heard and self._has_left:
                        return
                elif self._has_left_during(produced):
                    return
        except RequestFailed:
            if not self._has_left:
                raise

    def close(self) -> None:
        self._is_over.set()
        if self.left_at is not None:
            self._hanging_up.join()
            time.sleep(max(0, self.left_at - time.perf_counter_ns()) / 1e9)

    def _has_left_during(self, produced: Encoded | Iterator[object]) -> bool:
        stream = produced.blocks if isinstance(produced, Encoded) else produced
        blocks: list[bytes] = []
        decoded = 0
        try:
            for chunk in () if self._has_left else stream:
                if isinstance(chunk, Output):
                    self._play(chunk)
                elif (
                    isinstance(produced, Encoded) and isinstance(chunk, bytes) and not self.left_at
                ):
                    blocks.append(chunk)
                    decoded = self._play_encoded(produced, blocks, decoded)
                if self._has_left:
                    break
        finally:
            if self._has_left:
                self._engine.hang_up()
            if isinstance(stream, Generator):
                stream.close()
        return self._has_left

    def _play_encoded(self, produced: Encoded, blocks: list[bytes], decoded: int) -> int:
        """Return how many samples the blocks hold, of which `decoded` have been played."""
        with suppress(RequestFailed):
            output = joined([piece for _, piece in produced.decode(blocks)])
            self._play(Output(output.values[decoded:], output.rate))
            return int(output.values.size)
        if sum(map(len, blocks)) > _MORE_THAN_A_HEADER:  # Its format cannot be read in part.
            self._leave_at(time.perf_counter_ns())
        return decoded

    def _play(self, chunk: Output) -> None:
        begins = max(self._played_until, time.perf_counter_ns())
        self._played_until = begins + round(1e9 * chunk.values.size / chunk.rate)
        if self.left_at is None and (sample := _first_sound(chunk)) is not None:
            # A sound within the first millisecond is heard before anything else can be asked for.
            self._leave_at(begins + int(1000 * sample / chunk.rate) * 10**6)

    def _leave_at(self, moment: int) -> None:
        self.left_at = moment
        self._hanging_up.start()

    @property
    def _has_left(self) -> bool:
        return self.left_at is not None and time.perf_counter_ns() >= self.left_at

    def _hang_up_when_due(self) -> None:
        wait_s = max(0, (self.left_at or 0) - time.perf_counter_ns()) / 1e9
        while not self._is_over.wait(wait_s):
            self._engine.hang_up()
            wait_s = _HANG_UP_AGAIN_S


def _first_sound(chunk: Output) -> int | None:
    """A chunk may be shorter than the frames by which sound is told."""
    import numpy as np  # It is the backend's to import, on the clock.

    least = max(chunk.values.size, round(chunk.rate / 20))
    values = np.resize(chunk.values.ravel(), least)
    return first_audible(Output(values, chunk.rate, chunk.kind)) if chunk.values.size else None
