"""Starts the `bench` command."""

import os
import signal


def start() -> int:
    # Until a command begins there is nothing to clean up, and an import that Ctrl-C interrupts
    # prints a traceback whether or not the exception is caught.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(130))
    from bench._cli.main import main

    return main()


if __name__ == "__main__":
    raise SystemExit(start())
