"""The finding and the tables of a conversation."""

from collections.abc import Iterator

from bench._analysis.lists import counted, joined, listed
from bench._analysis.stats.ratio import DIFFERENT
from bench._judge.conversation import is_slow_to_stop, pauses_noticeably
from bench._record.scenarios import FED, IN_CONVERSATION
from bench._report.blocks import Block, Paragraph, Table
from bench._report.documents.changes import AS_HEARD
from bench._report.summary import Summary
from bench._report.text import MISSING, RATIO_KEY, duration, judged_comparison, peaks
from bench._workloads.converse.figures import ConversationFigures, Timeline
from bench._workloads.converse.flags import FLAGS
from bench._workloads.converse.settings import Converse
from bench._workloads.standard.words import Lanes, Presentation

_MOST_TOLD = 3
_OF_FEEDING = (
    "first sound: the median wait from the first piece of text. for text: the part of it before a "
    "sentence was ready. pauses: the mean wait in a reply after that, with text ready. "
    "feed pauses: the same, for lack of text. split by: who cut the text into sentences."
)
_OF_INTERRUPTING = (
    "The waits are medians, until a short reply is heard. wasted CPU: what an abandoned reply took."
)


class ConversePresentation(Presentation):
    command = "converse"
    flags = FLAGS

    def work(self, summary: Summary) -> str:
        amount = summary.settings.amount
        rounds, each = counted(amount.processes or 0, "round"), amount.sentences or 0
        return f"{rounds} of {counted(each, 'exchange')}"

    def finding(self, summary: Summary) -> str:
        if summary.is_spoilt_by_a_cache or not (talks := summary.own_figures(ConversationFigures)):
            return ""
        barred = summary.judgement.barred
        ranked = sorted(talks, key=lambda k: (k in barred, talks[k].audible_ms or float("inf")))
        told = dict.fromkeys([*ranked[: _MOST_TOLD - 1], ranked[-1]])
        ended = [k for k, backend in summary.backends.items() if backend.status != "ok"]
        return " ".join(
            [
                *(
                    f"`{k}` cannot be relied on: {bar.why}."
                    for k, bar in barred.items()
                    if bar.kind != "differs"
                ),
                *(_noticed(label, talks[label]) for label in told),
                *_differences(summary),
                *([f"There are no figures for {listed(ended)}."] if ended else ()),
            ]
        )

    def advice(self, summary: Summary) -> str:
        talks = summary.own_figures(ConversationFigures)
        if faulty := [label for label in talks if summary.backends[label].has_fault]:
            return f"Find out what is wrong with {listed(faulty)} before you judge by speed."
        if slow := [label for label, talk in talks.items() if pauses_noticeably(talk.stall_ms)]:
            return (
                f"Listeners will hear {listed(slow)} pause although the text is there. "
                "`bench report --format html` shows where."
            )
        waits = {k: (talk.reply_ms, talk.reply_after_interruption_ms) for k, talk in talks.items()}
        if late := [label for label in talks if is_slow_to_stop(*waits[label])]:
            return f"Have {listed(late)} stop work when the listener interrupts."
        return ""

    def tables(self, summary: Summary) -> list[Block]:
        if not (talks := summary.own_figures(ConversationFigures)):
            return []
        fed = [
            [
                label,
                *map(duration, (t.audible_ms, t.text_wait_ms, t.stall_ms, t.feed_stall_ms)),
                t.split_by or MISSING,
                summary.backends[label].fidelity.word or MISSING,
            ]
            for label, t in talks.items()
        ]
        interrupted = [
            [
                label,
                *map(duration, (t.reply_ms, t.reply_after_interruption_ms, t.wasted_cpu_ms)),
                peaks(summary.backends[label].memory.by_name()),
            ]
            for label, t in talks.items()
        ]
        pace = summary.settings.workload_as(Converse).feed
        return [
            Table(
                f"{self.title(summary)}, fed at {pace:g} words a second",
                [
                    "backend",
                    "first sound",
                    "for text",
                    "pauses",
                    "feed pauses",
                    "split by",
                    "audio",
                ],
                fed,
                figures=range(1, 5),
            ),
            Paragraph(_OF_FEEDING),
            Table(
                "A short reply",
                ["backend", "undisturbed", "after an interruption", "wasted CPU", "memory"],
                interrupted,
                figures=range(1, 5),
            ),
            Paragraph(_OF_INTERRUPTING),
            *_ratios(summary),
        ]

    def timelines(self, summary: Summary) -> Iterator[Lanes]:
        talks = summary.own_figures(ConversationFigures)
        lines = [talk.timelines for talk in talks.values()]
        if not (
            shared := [name for name in next(iter(lines), ()) if all(name in t for t in lines)]
        ):
            return
        worst = max(shared, key=lambda name: sum(_waited_ms(each[name]) for each in lines))
        for label, talk in talks.items():
            line = talk.timelines[worst]
            yield Lanes(
                f"The reply with the longest waits: {label}",
                "Ticks: a piece of text or a chunk of audio arrives. Bars: what the listener gets.",
                {
                    "text arrives": [(ms, ms) for ms in line.text_ms],
                    "audio arrives": [(ms, ms) for ms in line.audio_ms],
                    "playing": line.playing,
                    "waits for text": [(a, b) for a, b in line.awaiting_text if b > a],
                    "waits for audio": [(a, b) for a, b in line.awaiting_engine if b > a],
                },
                max(each[worst].playing[-1][1] for each in lines),
            )


def _noticed(label: str, talk: ConversationFigures) -> str:
    told = f"`{label}` gave no sound for a fed reply."
    if talk.audible_ms is not None:
        pauses = "does not pause once it has the text"
        if (talk.stall_ms or 0) >= 1:
            pauses = f"pauses for {duration(talk.stall_ms)} in a reply"
        heard = f"is heard {duration(talk.audible_ms)} after its text begins"
        told = f"`{label}` {heard}, and {pauses}."
    if talk.reply_after_interruption_ms is None:
        return told
    usual = f", against {duration(talk.reply_ms)} undisturbed" if talk.reply_ms else ""
    return f"{told} Interrupted, it answers in {duration(talk.reply_after_interruption_ms)}{usual}."


def _differences(summary: Summary) -> Iterator[str]:
    judgement = summary.judgement
    for label in [k for k in judgement.pairs if k not in judgement.barred][:_MOST_TOLD]:
        found, baseline = summary.comparison(label, FED), judgement.pairs[label].old.label
        verdicts = {name: judgement.told(label, name, beside=FED) for name in IN_CONVERSATION}
        verdicts[FED] = found.mean_verdict if found else None
        shown = [AS_HEARD[name, v] for name, v in verdicts.items() if v and v in DIFFERENT]
        if shown:
            yield f"Against `{baseline}`, `{label}` {joined(shown)}."
        elif found:
            yield f"No difference between `{label}` and `{baseline}` is shown."


def _ratios(summary: Summary) -> Iterator[Table]:
    pairs = summary.judgement.pairs
    for baseline in dict.fromkeys(pair.old.label for pair in pairs.values()):
        rows = [
            [label, *(judged_comparison(summary.comparison(label, s)) for s in IN_CONVERSATION)]
            for label, pair in pairs.items()
            if pair.old.label == baseline
        ]
        columns = ["backend", "first sound", "first sound + pauses", "after an interruption"]
        yield Table(f"Against `{baseline}`. {RATIO_KEY}.", columns, rows)


def _waited_ms(line: Timeline) -> float:
    return line.playing[-1][1] - sum(end - start for start, end in line.playing)
