"""A background load that comes and goes."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Half the time on, in spells of up to three seconds. It ends when its input closes.
_PROGRAM = """
import os, random, sys, threading, time
threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
random.seed(sys.argv[1])
while True:
    time.sleep(random.uniform(0.1, 3))
    end = time.monotonic() + random.uniform(0.1, 3)
    while time.monotonic() < end:
        pass
"""


@contextmanager
def background_load(processes: int) -> Iterator[None]:
    with ExitStack() as stack:
        for seed in range(processes):
            command = [sys.executable, "-c", _PROGRAM, str(seed)]
            stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            )
        yield
