"""The lines that follow the header, appended as things happen."""

import itertools
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from bench._api.engine import Evidence
from bench._api.output import Fidelity
from bench._api.playback import Playback, play
from bench._record.chunks import Chunk, Packed, unpack
from bench._record.data import Count, NonNegative, Positive
from bench._record.header import Status

Reading = Annotated[float, Meta(ge=-1e15, le=1e15)]
Fingerprint = Annotated[bytes, Meta(min_length=64, max_length=64)]
"""Levels in 16 stretches of time by 4 bands."""
FINGERPRINT_STEPS_PER_DB = 2
Ending = Literal["decided", "slower", "barred", "runner-up", "confirmed"]
_LEAST_SAVED_SHARE, _LEAST_SAVED_MS = 0.2, 3.0


class Memory(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Peaks in bytes during one step. None where there was no reading."""

    rss: Count | None = None
    device: Count | None = None
    """The driver's figure for the process."""
    device_growth: Count | None = None
    """How far the whole device's use rose while this process worked."""
    gtt: Count | None = None
    """Host memory mapped by an AMD GPU, from which an APU allocates."""
    allocated: Count | None = None
    reserved: Count | None = None
    resident: Count | None = None
    """Not a peak: what the host still held when the step was over."""


class Outline(Struct, frozen=True, array_like=True):
    """What every output is reduced to, so that it can be checked on its own."""

    checksum: Count
    speech_s: NonNegative
    """From its first sound to its last, hiss aside. It is 0 for a tone or for noise."""
    level_db: Reading
    end_db: Reading
    edge_db: Reading
    """The levels of its last 20 ms and of its last 1 ms, against its own."""
    noise_s: NonNegative
    """How much of it is loud, steady hiss."""
    replays: Count
    """1 if its first second comes again, to the bit, though its first words do not."""
    same_as: str | None = None
    """An earlier sentence, of other words, that had the same samples."""


class _Line(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=str.lower, tag_field="type"):
    pass


class Process(_Line, frozen=True):
    id: Count
    variant: str
    round: Count
    caches: Literal["empty", "inherited", "user"]
    restart: bool = False


class Phase(_Line, frozen=True):
    process: Count
    name: Literal["import", "load", "warm-up"]
    ms: Positive
    memory: Memory = Memory()
    counts: dict[str, NonNegative] = {}


class Sample(_Line, frozen=True):
    """One request.

    Beside the scenarios that are reported there are `first`, `warm-up`, `again` and `primer`.
    A primer only puts a process into the state that the next sample needs.
    """

    process: Count
    scenario: str
    sentence: str
    ms: Positive
    output_length: Count
    output_rate: Positive
    input_seen: bool = False
    output_seen: bool = False
    """Whether this process had met the input's, and the output's, length."""
    at_s: NonNegative = 0.0
    """Since timing began or was last resumed."""
    idle_ms: NonNegative = 0.0
    """Since this process last worked."""
    chunks_ms: tuple[NonNegative, ...] = ()
    """Only in older records: when the first chunks of a stream came."""
    flaw: str | None = None
    silence: Count | None = None
    """How many of the samples come before the first sound or after the last."""
    memory: Memory = Memory()
    counts: dict[str, NonNegative] = {}
    """What the backend did for this request, such as compile graphs."""
    visit: Count = 0
    """In a replay, how often this sentence came in this scenario before."""
    longest_gap_ms: NonNegative | None = None
    """Only in records that lack `chunks`."""
    prefill_ms: NonNegative | None = None
    steps: Count | None = None
    """For a step decoder: when it had its first logits, and how many steps it took."""
    chunks: Packed = ()
    values: dict[str, Reading] = {}
    """What plugins' probes read, by the key of each measure."""
    audible: Count | None = None
    """The index of the first sample that can be heard."""
    outline: Outline | None = None
    cpu_ms: NonNegative | None = None
    """Of all its threads, children and started servers."""

    @property
    def playback(self) -> Playback | None:
        """None for a stream in a record that is too old to have the lengths of its chunks."""
        if self.chunks_ms and not self.chunks:
            return None
        chunks = [(chunk.ms, chunk.length or 0) for chunk in unpack(self.chunks)]
        return play(chunks or [(self.ms, self.output_length)], self.output_rate, self.audible)

    @property
    def arrivals(self) -> list[Chunk]:
        return list(unpack(self.chunks)) or [Chunk(ms, None) for ms in self.chunks_ms]

    @property
    def first_chunk_ms(self) -> float:
        """An output that comes whole is its own first chunk."""
        times = self.chunks_ms or (chunk.ms for chunk in unpack(self.chunks))
        return next(iter(times), self.ms)

    @property
    def gaps_ms(self) -> list[float]:
        return [later.ms - earlier.ms for earlier, later in itertools.pairwise(self.arrivals)]

    @property
    def longest_wait_ms(self) -> float | None:
        gaps = self.gaps_ms if self.chunks else ()
        return round(max(gaps), 3) if gaps else self.longest_gap_ms


class Miss(_Line, frozen=True):
    """A request that failed and has no time. The variant went on."""

    process: Count
    scenario: str
    sentence: str
    kind: str
    reason: str
    visit: Count = 0


class Skip(_Line, frozen=True):
    """A sentence that is beyond a backend's limits. Its variant is not asked for it again."""

    process: Count
    sentence: str
    reason: str


class EvidenceEvent(_Line, frozen=True, tag="testimony"):
    """What the engine read back about itself. The tag is that of format 1."""

    process: Count
    evidence: Evidence
    audited: bool = False
    warnings: tuple[str, ...] = ()
    memory_notes: dict[str, str] = {}
    """By field of `Memory`, why its readings are missing or approximate."""


class CacheProbe(_Line, frozen=True, tag="cache-probe"):
    """The times of made-up sentences that nobody had sent, and of such sentences sent again."""

    TEXTS: ClassVar[int] = 3

    process: Count
    source: Count
    """The process that first spoke those which were sent again: this one, or an earlier one."""
    characters: Annotated[int, Meta(ge=1, le=2**53)]
    new_ms: Annotated[tuple[Positive, ...], Meta(min_length=1)]
    again_ms: Annotated[tuple[Positive, ...], Meta(min_length=1)]

    @property
    def is_quicker_again(self) -> bool:
        new_ms = min(self.new_ms)
        return new_ms - max(self.again_ms) > max(_LEAST_SAVED_SHARE * new_ms, _LEAST_SAVED_MS)

    @property
    def is_hit(self) -> bool:
        return len(self.again_ms) >= self.TEXTS and self.is_quicker_again


class Idle(_Line, frozen=True):
    """What a warmed-up worker uses while it waits."""

    process: Count
    cores: NonNegative
    gpu_percent: NonNegative | None = None


class Failure(_Line, frozen=True):
    """The end of a variant. It is not run again."""

    variant: str
    round: Count
    status: Status
    phase: str
    reason: str
    sentence: str | None = None
    log: str = ""


class Score(_Line, frozen=True):
    variant: str
    sentence: str
    against: Literal["reference", "baseline", "itself"]
    fidelity: Fidelity
    scenario: str = "novel"
    """The one in which the output was made."""
    peer: str | None = None
    """The variant whose output stood in for the reference."""


class Click(Struct, frozen=True, array_like=True):
    at_s: NonNegative
    place: Literal["end", "seam", "silence", "speech"]


class Clip(_Line, frozen=True):
    """What one output is like by itself, with nothing to compare it with."""

    variant: str | None
    """None for the reference."""
    sentence: str
    scenario: str
    sound: Literal["speech", "noise", "tone"]
    seconds: NonNegative
    """From its first sound to its last."""
    pace: NonNegative
    """Characters a second, each weighted by how long its script takes to say."""
    level_db: Reading
    fingerprint: Fingerprint
    clicks: tuple[Click, ...] = ()


class Words(_Line, frozen=True):
    """How a transcript of an output differs from the text."""

    variant: str | None
    """None for the reference."""
    sentence: str
    model: str
    words: Count
    errors: Count
    lost: Count
    changes: tuple[tuple[str, str], ...] = ()
    """What was written and what was heard, if the record has the sentence's text."""


class Readings(_Line, frozen=True):
    """What a plugin's scorer made of a novel sentence's output, by the key of each measure."""

    variant: str
    sentence: str
    scorer: str
    values: dict[str, Reading]


class NoReadings(_Line, frozen=True, tag="no-readings"):
    """Why a plugin's probe or scorer gave a variant's measures no values from here on."""

    variant: str
    keys: tuple[str, ...]
    reason: str


class Noise(_Line, frozen=True):
    """The reference against itself with another seed."""

    sentence: str
    fidelity: Fidelity


class LoadRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    sentence: str
    due_s: NonNegative
    """Since its level began. Its other times count from this."""
    sent_ms: NonNegative | None = None
    chunks: Packed = ()
    rate: Positive = 1.0
    audible: Count | None = None
    """Its first audible sample."""
    failure: str | None = None
    is_stale: bool = False
    """Whether the corpus ran out, so that the backend got its text again."""
    outline: Outline | None = None

    @property
    def ms(self) -> float:
        return max((chunk.ms for chunk in unpack(self.chunks)), default=0)

    @property
    def audio_s(self) -> float:
        return sum(chunk.length or 0 for chunk in unpack(self.chunks)) / self.rate

    @property
    def playback(self) -> Playback:
        chunks = ((chunk.ms, chunk.length or 0) for chunk in unpack(self.chunks))
        return play(chunks, self.rate, self.audible)


class Level(_Line, frozen=True):
    """One variant under one load, of listeners or else of arrivals at a rate."""

    process: Count
    listeners: Count | None
    rate: Positive | None
    seconds: NonNegative
    requests: tuple[LoadRequest, ...]
    worker_cores: NonNegative
    memory: Memory = Memory()
    is_abandoned: bool = False
    is_confirmation: bool = False
    is_reworded: bool = False
    """Whether any of its sentences was filled with other words, lest a cache hold it."""
    first_failure: str = ""
    graded: dict[str, Fidelity] = {}
    """By sentence, a sample of its outputs against the same text spoken alone."""

    @property
    def is_stale(self) -> bool:
        return any(request.is_stale for request in self.requests)

    @property
    def sentences(self) -> set[str]:
        return {*self.graded, *(request.sentence for request in self.requests)}


class Feeding(_Line, frozen=True):
    """How the text of a fed sample arrived. Lengths are in characters."""

    process: Count
    sentence: str
    pieces: Packed
    sentences: Annotated[Packed, Meta(min_length=1)]
    """When each could first have been spoken."""
    ends: tuple[Count, ...] = ()
    """The sample at which each one's audio ends. Empty if the backend did the splitting."""


class Waste(_Line, frozen=True):
    """The CPU time of the reply that was abandoned before this one."""

    process: Count
    sentence: str
    cpu_ms: NonNegative


class Recheck(_Line, frozen=True):
    """An output of a conversation, against its text spoken whole and undisturbed."""

    process: Count
    scenario: Literal["fed", "interrupted"]
    sentence: str
    sound_s: NonNegative
    again_s: NonNegative
    """How long each sounds, pauses aside."""
    distance_db: Reading | None = None
    """Between the spectra of the speech that both have."""
    is_other_speech: bool = False


class Alternation(_Line, frozen=True):
    """From here on, whole processes alternate."""

    round: Count
    reason: str


class Conditions(_Line, frozen=True):
    """What else the machine did during a round, or during one level of load."""

    round: Count
    seconds: NonNegative
    foreign_cores: NonNegative
    stolen_cores: NonNegative
    gpu_processes: Count | None = None
    gpu_percent: NonNegative | None = None
    """Both read before the round's first worker started, and not for a level."""


class Finished(_Line, frozen=True):
    """A variant takes no further round, since the stopping rule has its answer."""

    variant: str
    rounds: Count
    reason: Ending
    detail: str = ""
    """Why it is barred."""


class Omitted(_Line, frozen=True):
    """A scenario that could show nothing new is not played."""

    scenario: str


class Chosen(_Line, frozen=True):
    """A search has its winner. Only the rounds from here on say how good that is."""

    variant: str
    rounds: Count


class Stopped(_Line, frozen=True):
    """The run ends without the rest of its plan."""

    reason: Literal["decided", "deadline", "out-of-text"]
    cut_off: str | None = None
    """The variant that was at work when the deadline ended it."""
    cut_off_ms: NonNegative = 0.0
    """How long that step had taken by then."""


class Resumed(_Line, frozen=True):
    at: str


class End(_Line, frozen=True):
    sha256: str
    """Of all earlier lines, without their endings. It shows an edit; it cannot stop a forger."""


Event = (
    Process
    | Phase
    | Sample
    | Skip
    | Miss
    | EvidenceEvent
    | CacheProbe
    | Idle
    | Failure
    | Score
    | Clip
    | Words
    | Readings
    | NoReadings
    | Noise
    | Level
    | Feeding
    | Waste
    | Recheck
    | Alternation
    | Conditions
    | Finished
    | Omitted
    | Chosen
    | Stopped
    | Resumed
    | End
)
