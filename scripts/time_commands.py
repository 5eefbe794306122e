"""Times the commands that must stay quick, on synthetic records: python -m scripts.time_commands"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.records import MIOPEN, write_run


def show(what: str, *arguments: object) -> None:
    command, seconds = [sys.executable, "-m", "bench", *map(str, arguments)], []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - start)
    print(f"| {what} | {statistics.median(seconds):.2f} s |", flush=True)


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
        main(Path(scratch))
