"""Times the commands that must stay quick, on synthetic records and text.

python -m scripts.time_commands [corpora]
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from pathlib import Path

from tests.records import MIOPEN, write_run

LINES = 100_000
_WORDS = ["the", "old", "café", "opens,", "and", "people", "wait", "outside", "until", "morning"]
_LAYOUTS: dict[str, Callable[[int, str], str]] = {
    "plain lines": lambda n, text: text,
    "a numbered list": lambda n, text: f"{n}. {text}",
    "CSV": lambda n, text: f'{n},"{text}",anna',
    "pipe-separated": lambda n, text: f"clip-{n}|{text}|{text}",
    "bracketed": lambda n, text: f'( clip_{n} "{text}" )',
    "a JSON Lines log": lambda n, text: json.dumps({"model": "tts-1", "input": text}),
    "a log of Python's reprs": lambda n, text: f"INFO body { {'model': 'tts-1', 'input': text} }",
    "a text log": lambda n, text: f"2025-01-01 10:00:00 INFO {text}",
    "subtitles": lambda n, text: f"{n}\n00:00:01,000 --> 00:00:01,900\n{text}\n",
    "prose": lambda n, text: textwrap.fill(f"{text} {text} {text}", 70) + "\n",
    "Markdown": lambda n, text: f"# Part {n}\n\n{text} Then **more** of it.\n\n{text} {text}\n",
    "a Markdown list with links": lambda n, text: f"- **Now** [{n}](page.md): {text}",
}


def _cpu_time() -> float:
    """Of the commands that have ended. Other work on the machine changes it little."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def show(what: str, *arguments: object, clock: Callable[[], float] = time.perf_counter) -> None:
    command, seconds = [sys.executable, "-m", "bench", *map(str, arguments)], []
    for _ in range(5):
        start = clock()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(clock() - start)
    print(f"| {what} | {statistics.median(seconds):.2f} s |", flush=True)


def time_corpora(folder: Path) -> None:
    chance = random.Random(0)
    texts = [f"Then {' '.join(chance.choices(_WORDS, k=12))}." for _ in range(LINES)]
    print("\n| `bench corpus show`, 100,000 lines | CPU time, median of five |\n| --- | --: |")
    for name, entry in _LAYOUTS.items():
        lines = "\n".join(entry(n, text) for n, text in enumerate(texts, 1)).split("\n")
        (folder / "corpus").write_text("\n".join(lines[:LINES]), encoding="utf-8")
        show(name, "corpus", "show", folder / "corpus", clock=_cpu_time)


def main(folder: Path) -> None:
    print("| command | median of five |\n| --- | --: |")
    show("`bench --help`", "--help")
    show("`bench report`, a standard run", "report", write_run(folder / "one.jsonl", MIOPEN))
    for samples in (25_000, 50_000, 100_000):
        record = write_run(folder / f"{samples}.jsonl", MIOPEN, rounds=10, sentences=samples // 70)
        show(f"`bench report`, {samples:,} samples", "report", record)
    for kinds in (10, 1000):
        for number in range(1000):
            path = folder / str(kinds) / f"{number}.jsonl"
            write_run(path, MIOPEN, seed=number, gpu=f"card {number % kinds}")
        show(
            f"`bench decide`, 1,000 standard runs on {kinds:,} kinds of card", "decide", path.parent
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] != ["corpora"]:
            main(Path(scratch))
        time_corpora(Path(scratch))
