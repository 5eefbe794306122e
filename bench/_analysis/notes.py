"""What a report tells beside its figures: every kind of note, with its weight and its words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Literal

from bench._analysis.lists import listed

Weight = Literal["fault", "caution", "remark", "background"]
"""A fault is something that went wrong, and a caution says that a figure may mislead. Both matter
to the answer. A remark is shown where there is room, and the background only with the details."""

ROW = "{label}"
"""In a plugin's note, this stands for the variant."""


@dataclass(frozen=True, eq=False)
class _Wording:
    """`{who}` lists the variants. `{name}` is the first, and the others are then named after it."""

    weight: Weight
    text: str
    brief: str = ""
    """Stands for all notes of the kind where there is no room. Without it they are shown whole."""


_fault, _caution = partial(_Wording, "fault"), partial(_Wording, "caution")
_remark, _background = partial(_Wording, "remark"), partial(_Wording, "background")
_FAILED = "Requests to {who} failed."
_NOISY = "The machine was noisy."


class Kind(Enum):
    """The gravest come first."""

    NOT_MEASURED = _fault("{name}: {status}{where}. {reason}", "{who} failed or could not run.")
    BROKEN = _fault(
        "The {output} of {who} is broken, so it cannot win: {found}, at worst on {sentence}",
        "The {output} of {who} is broken.",
    )
    FAULTY_OUTPUTS = _fault(
        "The audio of {name} is broken, so it cannot win. Of {checked:,} outputs, {faults}",
        "The audio of {who} is broken.",
    )
    FAILED_UNDER_LOAD = _fault(
        "Requests to {name} began to fail with {load}: {kinds}. {first}", _FAILED
    )
    FAILED_REQUESTS = _fault(
        "{failed:,} of the {total:,} requests to {name} failed: {kinds}. Its times are of the "
        "rest. The first: {first}",
        _FAILED,
    )
    DIFFERS = _fault(
        "The {output} of {who} differs from the reference, so it cannot win: {found}, at worst "
        "on {sentence}",
        "The {output} of {who} differs from the reference.",
    )
    UNLIKE = _fault(
        "The audio of {name} is healthy on its own, but differs: {found}, at worst on {sentence}",
        "The audio of {who} is healthy, but differs.",
    )
    SKIPPED = _fault(
        "{name} left out {sentences}, so compare it by its ratios and not by its medians. {reason}",
        "{who} left out sentences.",
    )
    RULED_OUT = _fault("{name} cannot win: {reason}.", "{who} cannot win.")

    INCOMPLETE = _caution(
        "The run is incomplete: it stopped {when}. `bench run --resume FILE` finishes it.",
        "The run is incomplete.",
    )
    INTERRUPTED = _caution("The {test} was interrupted. What it finished is shown.")
    CUT_OFF = _caution(
        "The deadline cut {name} off after {seconds:.0f} s of one step. That step is in no "
        "figure, so an outlier may be hidden. Raise --budget.",
        "The deadline cut {who} off, which may hide an outlier.",
    )
    DEADLINE = _caution(
        "The deadline came before the work that was asked for was done. Raise --budget."
    )
    BUSY_CPU = _caution(
        "Noisy machine: other programs used {cores:.1f} cores. Close them and rerun.", _NOISY
    )
    STOLEN_CPU = _caution(
        "Noisy machine: other virtual machines took {cores:.2f} of its cores.", _NOISY
    )
    JITTER = _caution("Noisy machine: the time of identical work varied by {spread:.0%}.", _NOISY)
    BUSY_GPU = _caution(
        "The GPU had other users, {seen}. Close them and rerun.",
        "The GPU had other users.",
    )
    CPU_QUOTA = _caution("A CPU quota of {cores:g} cores may have throttled requests.")
    DISTURBANCE = _caution("{disturbance}")  # From a comment's data.
    LEVEL_UNMEASURED = _caution(
        "{name} lacks figures with {load}: {reason}.", "Some levels of {who} lack figures."
    )
    CACHE_HITS = _caution(
        "{name} has a cache, and answered {hits} of the {total} new sentences from it. Those are "
        "left out of its figures.",
        "{who} answered new sentences from a cache.",
    )
    SENT_BEFORE = _caution(
        "An earlier run sent {sent} of the {total} new sentences to {name}. If it has a cache, "
        "its times for them are too low.",
        "An earlier run sent the same text to {who}, so a cache may have answered.",
    )
    ONE_SERVER = _caution(
        "{who} are one server, so a sentence is new only to whichever asks first. Their times "
        "for new sentences can be too low.",
        "{who} share a server, so a cache may have answered.",
    )
    PACE = _caution(
        "{name} {pace} than `{baseline}`, so whatever that explains of a lead in time is left "
        "out of their ratio.",
        "The ratios of {who} allow for a different pace.",
    )
    STALLS = _caution(
        "{name} took far longer than usual on {stalls} of {sentences}. Those outliers cost "
        "{share:.0%} of its time, which its median hides.",
        "{who} had outliers, which a median hides.",
    )
    FEW_REQUESTS = _caution(
        "With {load}, {name} had {requests}, which show only that at least {percent}% meet the "
        "limits, at 95% confidence. Showing 95% takes {enough} with no miss: raise --duration.",
        "{who} had too few requests to be sure.",
    )
    MEMORY_UNDECIDED = _caution(
        "{name}'s {memory} memory is undecided: {reason}. Soak it for longer.",
        "The memory of {who} is undecided.",
    )
    LEAK_OR_CACHE = _caution(
        "A cache that {name} was far from filling would look like this leak too."
    )
    NOT_SPEECH = _caution(
        "The audio of {name} is not speech, but {sound}.", "The audio of {who} is not speech."
    )
    ODD_PACE = _caution(
        "{name} has an odd pace: {pace} characters a second, where speech has {slowest:.0f} to "
        "{fastest:.0f}. If its sample rate is wrong, so is any RTF or audio/s.",
        "The pace of {who} is odd, so a sample rate may be wrong.",
    )
    NOT_GRADED = _caution(
        "The {output} of {who} is not graded: {reason}.", "The {output} of {who} is not graded."
    )
    SELF_GRADED = _caution(
        "The {output} of {who} is only compared with its own without load, so a fault in both "
        "would pass.",
        "The {output} of {who} is only compared with its own.",
    )
    VARIES = _caution(
        "The audio of {who} varies from call to call, so only what is stable across sentences "
        "was compared. A small change, or one wrong word, can pass.",
        "The audio of {who} varies, so a small fault can pass.",
    )
    SETTINGS_CHANGED = _caution("{name}'s effective settings changed, so its times may mix two.")
    TEXT_IS_TIMED = _caution(
        "Only the time of {who} includes turning text into the model's input. For the other "
        "backends that is not timed.",
        "Only the time of {who} includes text processing.",
    )
    LATE_WORK = _caution(
        "The time of {name} includes work that its warm-up did not cover, in {requests}: {counts}.",
        "The time of {who} includes work that the warm-up did not cover.",
    )
    FEW_NEW_LENGTHS = _caution(
        "{met} of the {total} answers from {name} were as long as an earlier one, so this run "
        "may understate what a new length costs.",
        "A new length may cost {who} more than is shown.",
    )
    FEWER_ROUNDS = _caution(
        "{who} needed fewer rounds than the others, and so spoke fewer sentences. Compare "
        "backends by their ratios, which use only the sentences that both spoke.",
        "{who} needed fewer rounds, so compare ratios and not medians.",
    )
    KEPT_CACHES = _caution("Disk caches were kept across rounds, so only the first start is cold.")
    USER_CACHES = _caution(
        "Each process started from a copy of the user's disk caches, so no start is cold."
    )
    # These three are all that --shape-cache prints.
    SHAPES_HELD = _caution("{name}'s cache holds {shapes}.{advice}")
    SHAPES_UNKNOWN = _caution(
        "The size of {name}'s cache of shapes is not known: {reason}.{advice}"
    )
    SHAPES_UNTRIED = _caution(
        "--shape-cache measured nothing: it needs spare sentences of predicted lengths."
    )
    # These come worded, and nothing tells the grave from the slight, so none is folded away.
    PLUGIN = _caution("{template}")
    ARTIFACT = _caution("{name}: {caveat}")
    PREPARATION = _caution("{text}")
    WEIGHTS = _caution("{caveat}")

    CLOSE = _remark(
        "The {output} of {who} is close to the reference: {found}, at worst on {sentence}"
    )
    STAND_IN_BASELINE = _remark("{name} did not finish, so the baseline is `{baseline}`.")
    STAND_IN_REFERENCE = _remark(
        "The audio of `{reference}` is taken to be right, and is the reference for {who}."
    )
    REPLAY = _remark(
        "In a replay, new and repeated requests have different sentences, so a gap between them "
        "may be one of length, and shows no cache. Compare backends within a scenario."
    )
    UNDECIDED = _remark("{name} is undecided on new sentences: {needs}.")
    ENOUGH_REQUESTS = _remark(
        "With {load}, {name} had {requests}, which show that at least {percent}% meet the limits, "
        "at 95% confidence."
    )
    CONFIRMED = _remark("The gain of {who} is from sentences that had no part in choosing it.")
    NOT_STREAMED = _remark(
        "The answers of {who} came whole, and not as a stream, so nothing can be heard until all "
        "is made."
    )
    ALREADY_RUNNING = _remark(
        "A server that was already running has no cold start or memory, and need not be on the "
        "hardware named here."
    )
    SHARED_CLICKS = _remark("{name} has {clicks}, but so has what it is compared with.")
    RESUMED = _remark("The run was resumed, so some pairs of samples were taken further apart.")
    TIME_LIMIT = _remark("{name} reached the time limit after {duration}.")
    ABANDONED = _remark("{name} was stopped early, as hopeless, with {counts} listeners.")
    REWORDED = _remark("Some text was reworded, so that {name} could not answer it from a cache.")
    OVERRIDDEN = _remark("{name} overrode {variable}={value}, and {change}.")
    LENGTHS_MISSED = _remark(
        "{missed} of the {total} sentences meant to have a known length had a new one for "
        "{name}, so its time for those may be too high."
    )

    CHECKED = _background("{outputs} were each checked on their own.")
    SCORED = _background("Each grade rests on {outputs} ({scenarios}).")
    SCORED_UNDER_LOAD = _background(
        "{name}'s grade under load rests on {outputs}, each held against the same text spoken "
        "alone."
    )
    OMITTED = _background(
        "No backend was quicker on an immediate repeat, so later repeats were left out."
    )
    MISSABLE_STALL = _background(
        "With {sentences}, this run could have missed {stall} that comes once in {rarity:,} "
        "requests or less often."
    )
    PLUGIN_BACKGROUND = _background("{text}")
    ALTERNATION = _background("Whole processes alternated from round {round}: {reason}.")
    SEED = _background("To avoid text that a cache may hold, this run chose --seed {seed}.")
    NO_LENGTHS = _background("The model does not predict its lengths, so seen-shape is missing.")
    NO_TWINS = _background(
        "No two sentences of the corpus had one length, so seen-shape is missing."
    )
    NO_SPARE = _background("The corpus had no spare sentence, so restart-unseen is missing.")
    APPROXIMATE_MEMORY = _background("Peak memory is approximate: {reason}.")
    SYSTEM_SETTINGS = _background(
        "Other system settings could make times steadier ({topics}): see `bench doctor`."
    )


class Note:
    """`labels` are the variants that it concerns, and `facts` fill in its kind's words."""

    def __init__(self, kind: Kind, /, *labels: str, **facts: object) -> None:
        self.kind, self.labels, self.facts = kind, labels, facts
        self.weight: Weight = kind.value.weight

    @property
    def matters(self) -> bool:
        return self.weight in ("fault", "caution")

    @property
    def topic(self) -> object:
        """Kinds that are alike in brief, as the signs of a noisy machine are, are told together."""
        return self.kind.value.brief or self.kind

    @property
    def text(self) -> str:
        first, *others = self.labels or ("",)
        if self.kind is Kind.PLUGIN:
            text = str(self.facts["template"]).replace(ROW, first)
        else:
            text = self._filled(self.kind.value.text, name=f"`{first}`").rstrip()
        if others and (self.kind is Kind.PLUGIN or "{name}" in self.kind.value.text):
            return f"{_with_full_stop(text)} The same goes for {listed(others, most=len(others))}."
        return text

    def as_json(self) -> dict[str, object]:
        kind = self.kind.name.lower().replace("_", "-")
        return {"kind": kind, "labels": self.labels, "weight": self.weight, "text": self.text}

    def _filled(self, words: str, name: str = "") -> str:
        who = listed(self.labels, most=len(self.labels)) if self.labels else ""
        return words.format(name=name, who=who, **self.facts)


def merged(notes: Iterable[Note]) -> list[Note]:
    """Return them with the gravest first, and say once what holds for several variants."""
    alike: dict[object, Note] = {}
    for note in notes:
        key = (note.kind, *note.facts.items())
        labels = dict.fromkeys((*alike.get(key, note).labels, *note.labels))
        alike[key] = Note(note.kind, *labels, **note.facts)
    return sorted(alike.values(), key=lambda note: list(Kind).index(note.kind))


def in_full(notes: Sequence[Note]) -> str:
    return " ".join(_with_full_stop(note.text) for note in notes)


def _with_full_stop(text: str) -> str:
    """A note that quotes an error or a plugin may lack one."""
    return text + "." * (text[-1:] not in ".?!”")


def in_brief(notes: Sequence[Note]) -> str:
    """Say what notes on one topic are about, and whom they concern."""
    first = notes[0]
    if not first.kind.value.brief:
        return in_full(notes)
    labels = dict.fromkeys(label for note in notes for label in note.labels)
    return Note(first.kind, *labels, **first.facts)._filled(first.kind.value.brief)
