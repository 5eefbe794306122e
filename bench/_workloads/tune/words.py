"""The report of `bench tune`: the winner, what it was chosen from, and how to use it."""

import json
import re
from collections.abc import Iterator

from bench._analysis.lists import counted, listed
from bench._analysis.notes import Kind, Note
from bench._record.header import StoppingRule
from bench._record.scenarios import COLD, NOVEL, REVISIT
from bench._report.backend import Backend
from bench._report.blocks import Block, Code, Paragraph, Table
from bench._report.documents.finding import as_heard
from bench._report.documents.provenance import to_fill_in
from bench._report.summary import Summary
from bench._report.text import (
    MISSING,
    RTF_MEANING,
    judged_comparison,
    optional,
    peaks,
    seconds,
)
from bench._workloads.standard.words import Presentation
from bench._workloads.tune.flags import FLAGS
from bench._workloads.tune.judging import winner
from bench._workloads.tune.settings import Tune

_NAME = "tuned"
_PYTHONS = {"env", "python"}
_SHORT_LIFE = 1000
"""With fewer requests than this, a quick start may be what wins."""


class TunePresentation(Presentation):
    command = "tune"
    flags = FLAGS

    def work(self, summary: Summary) -> str:
        return (
            f"a search of {counted(len(summary.backends), 'candidate')} in {super().work(summary)}"
        )

    def finding(self, summary: Summary) -> str:
        if summary.baseline is None:
            return ""
        told = [_choice(summary), *_on_the_standard(summary)]
        if label := winner(summary.judgement):
            is_priced = summary.settings.workload_as(Tune).by != "time"
            if not is_priced and label != summary.baseline and summary.judgement.heard(label):
                told.append(as_heard(label, summary))
            if untried := _untried(summary):
                told.append(
                    f"Time ran out before {listed(untried)} had a fair trial. Raise --budget."
                )
        return " ".join(told)

    def tables(self, summary: Summary) -> list[Table]:
        def row(label: str, backend: Backend) -> list[str]:
            if backend.status != "ok":
                return [label, *[MISSING] * 5, backend.status]
            found = summary.comparison(label, NOVEL)
            return [
                label,
                judged_comparison(found) if found else "baseline",
                optional(backend.times.novel.rtf),
                seconds(backend.times.cold.total_ms),
                peaks(backend.memory.by_name()),
                backend.fidelity.word or MISSING,
                _outcome(summary, label),
            ]

        def rank(label: str) -> tuple[bool, float]:
            found = summary.comparison(label, NOVEL)
            return summary.backends[label].status != "ok", found.judged.ratio if found else 1

        columns = ["candidate", "new sentences", "RTF", "start", "memory", summary.graded, "result"]
        rows = [row(label, summary.backends[label]) for label in sorted(summary.backends, key=rank)]
        caption = f"{self.title(summary)}. RTF: {RTF_MEANING}."
        return [Table(caption, columns, rows, figures=range(2, 5))]

    def notes(self, summary: Summary) -> Iterator[Note]:
        for label, bar in summary.judgement.barred.items():
            if bar.kind == "memory":  # Other faults have notes of their own.
                yield Note(Kind.RULED_OUT, label, reason=bar.why)
        chosen = _chosen(summary)
        if chosen and _was_confirmed(summary, chosen) and chosen not in summary.judgement.barred:
            yield Note(Kind.CONFIRMED, chosen)

    def closing(self, summary: Summary) -> list[Block]:
        if (label := winner(summary.judgement)) is None:
            return []
        backend, settings = summary.backends[label], summary.settings
        threads = (
            {}
            if "threads" in settings.as_typed.implied
            else {"threads": str(backend.variant.threads)}
        )
        options = [
            f"{_key(k)} = {_quoted(v)}" for k, v in (threads | backend.variant.options).items()
        ]
        lines = [f"[variants.{_NAME}]", f"backend = {_quoted(backend.variant.backend)}"]
        lines += [f"options = {{ {', '.join(options)} }}"] if options else []
        blocks: list[Block] = [
            Paragraph(f"To measure it as `--backends {_NAME}`, add this to bench.toml:"),
            *to_fill_in("\n".join(lines)),
        ]
        is_elsewhere = backend.variant.takes_text and backend.variant.options.keys() & _PYTHONS
        if is_elsewhere or (backend.variant.device and backend.variant.device.address):
            return blocks  # `speaker` runs in the caller's own process.
        given = [f"model={_quoted(summary.model)}"] * ("model" not in settings.as_typed.implied)
        chosen = [f"{name}={value}" for name, value in settings.model_options.items()]
        given += [f"model_option={json.dumps(chosen)}"] if chosen else []
        given += [f"language={_quoted(settings.text.language)}"] if settings.text.language else []
        use = (
            "from bench.api import speaker",
            f"speak = speaker({', '.join([_quoted(_NAME), *given])})",
            'samples, rate = speak("Good morning.")',
        )
        lead = Paragraph("Then, to use it in a program that runs in the same folder:")
        return [*blocks, lead, Code("\n".join(use))]


def _choice(summary: Summary) -> str:
    chosen, stock, barred = _chosen(summary), f"`{summary.baseline}`", summary.judgement.barred
    if chosen is None:
        if len(barred) == len(summary.judgement.run.measured):
            return "No candidate qualifies. The table says why."
        return "The search ended before it had a winner. Raise --budget."
    if chosen in barred:
        failed = f"`{chosen}` was the fastest, but failed its confirmation: {barred[chosen].why}."
        return f"{failed} The others left before that was known, so tune again without it."
    if chosen == summary.baseline:
        return f"Keep {stock}: no candidate that qualifies was found to be faster."
    if (label := winner(summary.judgement)) is None:
        return f"`{chosen}` led the search, but no time was left to confirm it. Raise --budget."
    aside = ", which is ruled out," * (summary.baseline in barred)
    gain = f"Against {stock}{aside} it is {_gains(summary, chosen)}."
    if label == summary.baseline:
        return f"Keep {stock}: `{chosen}` led the search, but is not shown to be better. {gain}"
    return f"Use `{chosen}`. {gain}"


def _on_the_standard(summary: Summary) -> Iterator[str]:
    """The user's own code has no reference, so its first candidate says what is right."""
    first, barred = summary.baseline, summary.judgement.barred
    if not first or not summary.backends[first].variant.takes_text:
        return
    best = winner(summary.judgement)
    unlike = [label for label, bar in barred.items() if bar.kind == "differs" and label != first]
    if unlike and best in (None, first) and not summary.settings.checks.reference:
        yield (
            f"But {listed(unlike)} may be right: the first candidate, `{first}`, sets the standard "
            "for the audio. Unless you trust it, tune again with one that you do in first place."
        )
    elif best not in (None, first) and not summary.judgement.run.has_own_text:
        yield "If its options matter for other text than ours, tune again with yours as --corpus."


def _was_confirmed(summary: Summary, label: str) -> bool:
    pair = summary.judgement.pairs.get(label)
    return bool(pair and len(pair.new.rounds) > pair.new.chosen_after)


def _chosen(summary: Summary) -> str | None:
    measured = ((label, b) for label, b in summary.backends.items() if b.status == "ok")
    return next((label for label, backend in measured if backend.course.chosen_after), None)


def _gains(summary: Summary, label: str) -> str:
    settings = summary.settings.workload_as(Tune)
    scenarios = {NOVEL: "on new sentences"}
    scenarios |= {REVISIT: "on repeated ones"} if settings.repeat_rate else {}
    novel, cold = (summary.comparison(label, name) for name in (NOVEL, COLD))
    # Where the time of a request does not explain the choice, the start does.
    has_won = winner(summary.judgement) == label
    is_explained = novel and (novel.mean_verdict == "faster") == has_won
    if cold and (settings.life_requests < _SHORT_LIFE or not is_explained):
        scenarios[COLD] = "to start"
    if settings.by != "time":
        scenarios = {settings.by: "to its first sound" if settings.by == "audible" else "in pauses"}
    return ", and ".join(
        f"{judged_comparison(summary.comparison(label, scenario))} {where}"
        for scenario, where in scenarios.items()
    )


def _untried(summary: Summary) -> list[str]:
    """Return those that left only because the deadline forced a choice."""
    return [
        label
        for label, backend in summary.backends.items()
        if (end := backend.course.finished) and label not in (summary.baseline, _chosen(summary))
        if end.reason == "runner-up" and end.rounds < StoppingRule().first_look
    ]


def _outcome(summary: Summary, label: str) -> str:
    backend, best = summary.backends[label], winner(summary.judgement)
    if label == best:
        return "winner"
    if label in summary.judgement.barred:
        return "ruled out"
    if label in _untried(summary):
        return "open"
    if label == summary.baseline or not backend.course.finished or backend.course.chosen_after:
        return "beaten" if best else "open"
    return f"out after round {backend.course.finished.rounds}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
