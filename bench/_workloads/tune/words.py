"""The report of `bench tune`: the winner, what it was chosen from, and how to use it."""

import json
import re
from collections.abc import Iterator

from bench._analysis.lists import counted
from bench._analysis.notes import Kind, Note
from bench._record.scenarios import COLD, NOVEL, REVISIT
from bench._report.backend import Backend
from bench._report.blocks import Block, Code, Paragraph, Table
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
from bench._workloads.tune.figures import confirmed
from bench._workloads.tune.flags import FLAGS
from bench._workloads.tune.settings import Tune

_NAME = "tuned"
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
        chosen, stock = _chosen(summary), f"`{summary.baseline}`"
        if chosen is None:
            if all(why_barred(b) for b in summary.backends.values() if b.status == "ok"):
                return "No candidate qualifies. The table says why: relax a limit, or try others."
            return "The search ended before it had a winner. Raise --budget."
        if why := why_barred(summary.backends[chosen]):
            return f"`{chosen}` was the fastest, but failed its confirmation: {why}."
        if chosen == summary.baseline:
            return f"Keep {stock}: no candidate that qualifies was found to be faster."
        if (label := winner(summary)) is None:
            return f"`{chosen}` led the search, but no time was left to confirm it. Raise --budget."
        if not _was_confirmed(summary, chosen):
            return f"Use `{label}`: {stock} cannot win. No time was left to measure the gain."
        gain = f"Against {stock} it is {_gains(summary, chosen)}."
        if label == summary.baseline:
            return f"Keep {stock}: `{chosen}` led the search, but is not shown to be better. {gain}"
        return f"Use `{chosen}`. {gain}"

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
                backend.fidelity.grade or MISSING,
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
        for label, backend in summary.backends.items():
            # A wrong output has a note of its own.
            if (why := why_barred(backend)) and backend.fidelity.grade not in ("differs", "broken"):
                yield Note(Kind.RULED_OUT, label, reason=why)
        if (chosen := _chosen(summary)) and _was_confirmed(summary, chosen):
            yield Note(Kind.CONFIRMED, chosen)

    def closing(self, summary: Summary) -> list[Block]:
        if (label := winner(summary)) is None:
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
            Code("\n".join(lines)),
        ]
        if backend.variant.device and backend.variant.device.address:
            return blocks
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


def winner(summary: Summary) -> str | None:
    """A baseline that qualifies stays, unless the confirmation shows the choice to be cheaper."""
    found, chosen = confirmed(summary.judgement.run, summary.settings), _chosen(summary)
    if not (found and chosen) or why_barred(summary.backends[chosen]):
        return None
    return summary.baseline if summary.baseline in found.best else found.default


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
    is_explained = novel and (novel.mean_verdict == "faster") == (winner(summary) == label)
    if cold and (settings.life_requests < _SHORT_LIFE or not is_explained):
        scenarios[COLD] = "to start"
    if settings.by != "time":
        scenarios = {
            settings.by: "in the wait for sound" if settings.by == "audible" else "in pauses"
        }
    return ", and ".join(
        f"{judged_comparison(summary.comparison(label, scenario))} {where}"
        for scenario, where in scenarios.items()
    )


def why_barred(backend: Backend) -> str:
    return backend.course.finished.detail if backend.course.finished else ""


def _outcome(summary: Summary, label: str) -> str:
    backend = summary.backends[label]
    if label == winner(summary):
        return "winner"
    if why_barred(backend):
        return "ruled out"
    if label == summary.baseline or not backend.course.finished or backend.course.chosen_after:
        return "beaten" if winner(summary) else "open"
    return f"out after round {backend.course.finished.rounds}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
