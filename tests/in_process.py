"""Runs a `bench` command in the test's own process, which spares an interpreter's start."""

import io
import os
from contextlib import redirect_stdout
from unittest import mock

from bench._cli.main import main


def printed(*words, columns=100):
    """Return what the command wrote to a standard output of that many columns."""
    with (
        redirect_stdout(io.StringIO()) as output,
        mock.patch("signal.signal"),
        mock.patch.dict(os.environ, COLUMNS=str(columns)),
    ):
        status = main(list(map(str, words)))
    assert status != 2, "the command was refused"
    return output.getvalue()
