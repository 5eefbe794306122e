"""The JSON that Bencher and github-action-benchmark read. Less is better in every figure."""

from collections.abc import Iterator

from bench._plan.choices import format_choice
from bench._report.summary import Summary

_UNITS = {"latency": "ms", "rtf": "RTF", "first-sound": "ms", "start": "ms", "memory": "MiB"}


def for_bencher(summary: Summary) -> dict[str, object]:
    """Bencher's own measure `latency` is in nanoseconds."""
    return {
        name: {k: {"value": v * (1e6 if k == "latency" else 1)} for k, v in figures.items()}
        for name, figures in _figures(summary)
    }


def for_github_action_benchmark(summary: Summary) -> list[object]:
    return [
        {"name": f"{name}: {key}", "unit": _UNITS[key], "value": value}
        for name, figures in _figures(summary)
        for key, value in figures.items()
    ]


def left_out(summary: Summary) -> dict[str, str]:
    """By label, why. Wrong audio must not look like a gain."""
    failed = {
        k: f"its status is {b.status}" for k, b in summary.backends.items() if b.status != "ok"
    }
    return failed | {label: bar.brief for label, bar in summary.judgement.barred.items()}


def _figures(summary: Summary) -> Iterator[tuple[str, dict[str, float]]]:
    """A name holds no commit, so that it lasts."""
    kind = summary.weights.kind if summary.weights else "real"
    choices = {variant.label: variant.choice for variant in summary.judgement.run.variants}
    untrusted = left_out(summary)
    for label, backend in summary.backends.items():
        if backend.is_old_side or label in untrusted:
            continue
        choice, gated = choices[label], backend.gated_figures
        name = choice.label or format_choice(choice) if choice and backend.variant.commit else label
        name += " in conversation" * summary.judgement.run.is_conversation
        figures = {
            "latency": backend.times.novel.mean_ms,
            "rtf": gated["rtf"],
            "first-sound": gated["audible"],
            "start": gated["start"],
            "memory": gated["memory"] and gated["memory"] / 2**20,
        }
        known = {key: value for key, value in figures.items() if value is not None}
        yield name if kind == "real" else f"{name} ({kind})", known
