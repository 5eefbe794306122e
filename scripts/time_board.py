"""How long `bench board` takes on synthetic comments from 100 kinds of hardware.

PYTHONPATH=tests python -m scripts.time_board [COMMENTS...]
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.posted import crowd


def main(counts: list[int]) -> None:
    for count in counts:
        with TemporaryDirectory() as folder:
            Path(folder, "comments.json").write_text(json.dumps(crowd(count, kinds=100)))
            began = time.monotonic()
            command = [sys.executable, "-m", "bench", "board", "comments.json"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            seconds, page = time.monotonic() - began, Path(folder, "board/index.html")
            print(f"{count:,} comments: {seconds:.1f} s, {page.stat().st_size / 2**20:.1f} MiB")


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [1000, 10_000])
