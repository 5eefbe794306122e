"""Times `bench corpus show` on 100,000 synthetic lines: python -m scripts.time_corpora"""

import json
import random
import tempfile
import textwrap
from collections.abc import Callable
from pathlib import Path

from scripts.time_commands import show

LINES = 100_000
_WORDS = ["the", "old", "café", "opens,", "and", "people", "wait", "outside", "until", "morning"]
_LAYOUTS: dict[str, Callable[[int, str], str]] = {
    "plain lines": lambda n, text: text,
    "a numbered list": lambda n, text: f"{n}. {text}",
    "CSV": lambda n, text: f'{n},"{text}",anna',
    "pipe-separated": lambda n, text: f"clip-{n}|{text}|{text}",
    "bracketed": lambda n, text: f'( clip_{n} "{text}" )',
    "a JSON Lines log": lambda n, text: json.dumps({"model": "tts-1", "input": text}),
    "prose": lambda n, text: textwrap.fill(f"{text} {text} {text}", 70) + "\n",
    "Markdown": lambda n, text: f"# Part {n}\n\n{text} Then **more** of it.\n\n{text} {text}\n",
}


def main(folder: Path) -> None:
    chance = random.Random(0)
    texts = [f"Then {' '.join(chance.choices(_WORDS, k=12))}." for _ in range(LINES)]
    print("| `bench corpus show`, 100,000 lines | median of five |\n| --- | --: |")
    for name, entry in _LAYOUTS.items():
        lines = "\n".join(entry(n, text) for n, text in enumerate(texts, 1)).split("\n")
        (folder / "corpus").write_text("\n".join(lines[:LINES]), encoding="utf-8")
        show(name, "corpus", "show", folder / "corpus")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
