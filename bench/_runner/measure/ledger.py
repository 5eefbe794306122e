"""What a run has done so far. Fed with a stored record's events, it is how a run resumes."""

from collections import defaultdict
from collections.abc import Iterable

from bench._api.output import GRADES, VARIATION_DB, Grade
from bench._plan.turns import Request, Turn
from bench._record import events
from bench._record.events import Event
from bench._record.scenarios import AFTER_RESTART, NOVEL, PRIMER, RESTART_SEEN
from bench._record.writer import RecordWriter


class Ledger:
    def __init__(self, writer: RecordWriter) -> None:
        self.writer = writer
        self.failed: set[str] = set()
        self.finished: set[str] = set()
        """Those that the stopping rule needs no more of."""
        self.has_stopped = False
        self.omitted: set[str] = set()
        self.audited: set[str] = set()
        self.scored: set[tuple[str, str, str, str]] = set()
        """Variant, scenario, sentence, and against what or by which scorer."""
        self.noise_measured: set[str] = set()
        self.described: set[tuple[str | None, str, str]] = set()
        self.samples: dict[tuple[str, str, str], events.Sample] = {}
        """Both by variant, scenario and sentence."""
        self.grades: dict[str, Grade] = defaultdict(lambda: GRADES[0])
        """Each variant's worst so far."""
        self.varying: set[str | None] = set()
        """Those of which two renderings were other draws. None stands for the reference."""
        self.compared: dict[str, set[str]] = defaultdict(set)
        """By variant, the sentences on which its spectra were held against another's."""
        self.cache_probes: dict[str, list[events.CacheProbe]] = defaultdict(list)
        self.alternating = False
        self.largest_rss = 0
        self.largest_device = 0
        self._labels: dict[int, str] = {}
        self._sampled: set[tuple[str, str, str, int]] = set()
        self._external = {v.label for v in writer.header.variants if not v.host.is_started_by_run}
        self._skipped: set[tuple[str, str]] = set()
        self._unmet: set[tuple[str, str]] = set()
        for event in writer.events:
            self._note(event)

    def emit(self, event: Event) -> None:
        self.writer.append(event)
        self._note(event)

    def next_process_id(self) -> int:
        return max(self._labels, default=-1) + 1

    def is_playing(self, label: str) -> bool:
        return label not in self.failed and label not in self.finished

    def has_timed(self, label: str) -> bool:
        return any(key[:2] == (label, NOVEL) for key in self.samples)

    def requests_of(self, label: str) -> list[events.Sample | events.Miss]:
        asked = (e for e in self.writer.events if isinstance(e, events.Sample | events.Miss))
        return [event for event in asked if self._labels[event.process] == label]

    def pending(self, label: str, turns: Iterable[Turn]) -> list[Turn]:
        """Return the steps that the variant still owes, by turn."""
        owed = (tuple(step for step in turn if self._owes(label, step)) for turn in turns)
        return [turn for turn in owed if turn] if self.is_playing(label) else []

    def _owes(self, label: str, step: Request) -> bool:
        if label in self._external and step.scenario in AFTER_RESTART:
            return False  # Nobody here can restart it.
        if step.scenario in self.omitted:
            return False
        builds_on = step.sentence if step.scenario == RESTART_SEEN else step.after
        if (label, builds_on) in self._unmet:
            return False  # Its request failed, and a failed request is never sent again.
        is_skipped = any((label, name) in self._skipped for name in (step.sentence, step.after))
        is_done = (label, step.scenario, step.sentence, step.visit) in self._sampled
        return not is_skipped and not is_done

    def _note(self, event: Event) -> None:
        if isinstance(event, events.Sample | events.Phase):
            memory = event.memory
            self.largest_rss = max(self.largest_rss, memory.rss or 0)
            device = memory.device or memory.device_growth or 0
            self.largest_device = max(self.largest_device, device)
        match event:
            case events.Process():
                self._labels[event.id] = event.variant
            case events.Sample() | events.Miss():
                label = self._labels[event.process]
                self._sampled.add((label, event.scenario, event.sentence, event.visit))
                if isinstance(event, events.Sample):
                    self.samples.setdefault((label, event.scenario, event.sentence), event)
                if isinstance(event, events.Miss) and event.scenario in (NOVEL, PRIMER):
                    self._unmet.add((label, event.sentence))
            case events.Skip():
                self._skipped.add((self._labels[event.process], event.sentence))
            case events.EvidenceEvent(audited=True):
                self.audited.add(self._labels[event.process])
            case events.CacheProbe():
                self.cache_probes[self._labels[event.process]].append(event)
            case events.Failure():
                self.failed.add(event.variant)
            case events.Finished():
                self.finished.add(event.variant)
            case events.Omitted():
                self.omitted.add(event.scenario)
            case events.Stopped():
                self.has_stopped = True
            case events.Score():
                against = f"peer {event.peer}" if event.peer else event.against
                self.scored.add((event.variant, event.scenario, event.sentence, against))
                self._note_grade(event)
            case events.Clip():
                self.described.add((event.variant, event.scenario, event.sentence))
            case events.Readings():
                self.scored.add((event.variant, NOVEL, event.sentence, f"scorer {event.scorer}"))
            case events.Noise():
                self.noise_measured.add(event.sentence)
                if VARIATION_DB in event.fidelity.measures:
                    self.varying.add(None)
            case events.Alternation():
                self.alternating = True

    def _note_grade(self, score: events.Score) -> None:
        label, fidelity = score.variant, score.fidelity
        if score.against == "reference":
            self.grades[label] = max(self.grades[label], fidelity.grade, key=GRADES.index)
            self.compared[label].add(score.sentence)
        if VARIATION_DB in fidelity.measures:
            self.varying.add(label)
