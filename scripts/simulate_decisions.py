"""How often `bench decide` is wrong about simulated volunteers, and how long it takes.

python -m scripts.simulate_decisions [TRIALS]
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from bench._record.record import read_record
from bench._report.comment import render_comment
from bench._report.summary import summarize
from tests.records import MIOPEN, write_run
from tests.volunteers import LARGE, MIXED, SINGLE, SMALL_AND_NOISY, Size, false_winners, found_wins

IDENTICAL = {
    "one large run and a single round": ([LARGE, SINGLE], (1, 2)),
    "seven runs of 1 to 12 rounds": (MIXED, (1, 3, 7)),
    "a quiet run and ten noisy single rounds": (
        [Size(4, 6, 0.03), *[Size(1, 2, 0.3)] * 10],
        (1, 3),
    ),
    "ten runs of two rounds": ([SMALL_AND_NOISY] * 10, (1, 10)),
    "ten single rounds": ([Size(1, 2, 0.3)] * 10, (1, 10)),
    "six runs whose true ratios vary by 7%": ([Size(8, 10, 0.05, drift=0.05)] * 6, (1,)),
}
JOINERS = {
    "2 rounds of 2": SMALL_AND_NOISY,
    "1 round of 2": Size(1, 2, 0.3),
    "4 rounds of 2": Size(4, 2, 0.3),
}


def show_false_winners(trials: int) -> None:
    print("| identical backends in | kinds of hardware | false winners of 2 | of 20 |")
    print("| --- | --: | --: | --: |")
    for name, (sizes, kinds) in IDENTICAL.items():
        for count in kinds:
            two = false_winners(2, sizes, kinds=count, trials=trials)
            twenty = false_winners(20, sizes, kinds=count, trials=trials // 10)
            print(f"| {name} | {count} | {two:.1%} | {twenty:.1%} |", flush=True)


def show_found_wins(trials: int) -> None:
    print(
        "\n| a 10% win in 40 rounds of 20, and five noisy runs of | on its hardware | on others |"
    )
    print("| --- | --: | --: |")
    for name, size in JOINERS.items():
        same, others = (found_wins([LARGE, *[size] * 5], kinds=k, trials=trials) for k in (1, 6))
        print(f"| {name} | {same:.1%} | {others:.1%} |", flush=True)


def show_speed(folder: Path) -> None:
    print("\n| 1,000 comments on | CPU time |\n| --- | --: |")
    for kinds in (1, 10, 1000):
        comments = folder / str(kinds)
        comments.mkdir()
        for number in range(1000):
            path = write_run(
                folder / "run.jsonl", MIOPEN, seed=number, gpu=f"card {number % kinds}"
            )
            record = read_record(path)
            path.unlink()
            text = render_comment(summarize(record))
            (comments / f"{number}.md").write_text(text, encoding="utf-8")
        before = _cpu_seconds_of_children()
        command = [sys.executable, "-m", "bench", "decide", str(comments)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"| {kinds:,} kind(s) of card | {_cpu_seconds_of_children() - before:.1f} s |")


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    print("SYNTHETIC: every run here is simulated.\n")
    show_false_winners(trials := int(sys.argv[1]) if sys.argv[1:] else 1000)
    show_found_wins(trials)
    with tempfile.TemporaryDirectory() as scratch:
        show_speed(Path(scratch))
