"""Shows what `--revisions` finds between commits whose synthetic costs are known.

python -m scripts.planted_revisions [TRIALS]
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from bench import api

# Arithmetic and not a sleep, so that the machine's noise reaches it.
_SPEAK = """
import numpy

def speak(text):
    sum(range({work} * len(text)))
    at = numpy.arange(1000 * len(text)) / 16000
    return numpy.sin(900 * at) * (1.2 + numpy.sin(9 * at)) / 4, 16000
"""
_PAIRS = {"10% more work": "HEAD~2,HEAD", "identical code": "HEAD~2,HEAD~1"}


def make_history(folder: Path) -> None:
    git = ["git", "-C", str(folder), "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    subprocess.run([*git, "init", "-q"], check=True)
    for work in (30_000, 30_000, 33_000):
        (folder / "tts.py").write_text(_SPEAK.format(work=work))
        subprocess.run([*git, "add", "tts.py"], check=True)
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Plant a cost"], check=True)


def main(trials: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        make_history(folder := Path(name))
        for pair, revisions in _PAIRS.items():
            found: list[dict[str, Any]] = []
            for seed in range(trials):
                report = api.run(
                    folder / f"{revisions}-{seed}.jsonl",
                    backends=f"function[call=tts.py:speak,folder={folder}]",
                    revisions=revisions,
                    scenarios="novel",
                    seed=seed,
                )
                found += (each for each in report["comparisons"] if each["scenario"] == "novel")
            ratios = sorted(each["ratio"] for each in found)
            verdicts = dict(Counter(each["verdict"] for each in found))
            print(f"Synthetic, {pair}: {ratios[0]:.3f} to {ratios[-1]:.3f}, {verdicts}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
