"""What the finding of a `--revisions` run says beside the time of its requests."""

from bench._judge.judgement import Comparison
from bench._record.scenarios import COLD
from bench._report.backend import Backend
from bench._report.summary import Summary
from bench._report.text import seconds, size

_AUDIO = {
    "matches": "matches",
    "healthy": "is healthy",
    "close": "is close",
    "differs": "differs",
    "broken": "is broken",
    None: "was not checked",
}


def memory_and_audio(summary: Summary, novel: Comparison) -> str:
    old, new = summary.backends[novel.baseline], summary.backends[novel.backend]
    before, after = old.memory.by_name(), new.memory.by_name()
    changes = [
        _memory(kind, before[kind], peak, summary.comparison(novel.backend, f"{kind} memory"))
        for kind, peak in after.items()
        if kind in before
    ]
    memory = ", its ".join(changes) or "memory was not measured"
    whose = "Its" if old.fidelity.grade in (None, "matches") else "The new side's"
    return f"{whose} {memory}, and its {_audio(new)}.{_slower_start(summary, novel)}"


def not_compared(summary: Summary, old: str, new: str) -> str:
    statuses = {label: summary.backends[label].status for label in (old, new)}
    why = " and ".join(f"`{k}` has the status {s}" for k, s in statuses.items() if s != "ok")
    return f"`{new}` could not be compared with `{old}`: {why or 'they share no sentence'}."


def _slower_start(summary: Summary, novel: Comparison) -> str:
    """No gate on requests sees this."""
    found = summary.comparison(novel.backend, COLD)
    if not found or found.mean_verdict != "slower":
        return ""
    old, new = (summary.backends[k].times.cold.total_ms for k in (novel.baseline, novel.backend))
    return f" It starts more slowly ({seconds(old)} to {seconds(new)})."


def _memory(kind: str, before: int, after: int, found: Comparison | None) -> str:
    name = "peak memory" if kind == "host" else f"{kind} memory"
    if found and found.mean_verdict == "same":
        return f"{name} is the same ({size(after)})"
    change = {"worse": "grew", "better": "shrank"}.get(found.mean_verdict if found else "")
    return f"{name} {change or 'is not shown to differ'} ({size(before)} to {size(after)})"


def _audio(backend: Backend) -> str:
    fidelity = backend.fidelity
    text = f"audio {_AUDIO[fidelity.word]}"
    if fidelity.deviations:
        text += f"{fidelity.where} ({', '.join(fidelity.deviations)})"
    if failed := sum(backend.course.failed_requests.values()):
        text += f", but {failed:,} of its requests failed"
    return text
