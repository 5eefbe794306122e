"""Starts the command for each sentence. The text never becomes an argument, and no shell runs."""

import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import (
    Deferred,
    Device,
    Engine,
    Evidence,
    InputError,
    OptionValue,
    Output,
    RequestFailed,
    Unavailable,
    split_command,
)
from bench.audio import Encoding, decode
from bench_program.child import Child

_INPUT, _OUTPUT = "{input}", "{output}"
_BLOCK_BYTES = 1 << 16
_MOST_BYTES = 256 << 20
_MOST_AT_ONCE = 512
_LARGEST_SCRIPT = 1 << 20
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\r\n"
_WHERE_TO_WRITE = f"Have it write WAV to stdout or to {_OUTPUT}, or 16-bit PCM and give `rate`."

_INCLUDES_START = (
    "`{label}` is started for each request, so each request includes its start: loading its "
    "weights, and its text processing too."
)


@dataclass(frozen=True)
class _Files:
    text: Path
    audio: Path


class ProgramEngine(Engine):
    _child: Child | None = None
    _rate: int | None = None

    def check(self) -> Device:
        options = self.context.options
        if options["command"] is None:
            raise Unavailable(
                "It needs the command to run.",
                "Give one, as in `program[command=espeak-ng --stdout]`.",
            )
        if not Path(options["folder"]).is_dir():
            raise InputError("Its `folder` does not exist.", "Correct it.")
        if "{text}" in options["command"]:
            raise InputError(
                "The text is never put into the command, where it could be taken for a flag.",
                f"It comes on stdin, or in the file that {_INPUT} stands for.",
            )
        self._program()
        return Device(options["device"])

    def load(self, form: Any) -> None:
        options = self.context.options
        self._words = [self._program(), *split_command(options["command"])[1:]]
        # Programs choose their own threads, but most runtimes heed this.
        os.environ.setdefault("OMP_NUM_THREADS", str(self.context.threads))
        self._environment = os.environ | {"PWD": options["folder"]}
        self._scratch = tempfile.TemporaryDirectory(prefix="bench-")

    def concurrency(self) -> int:
        return _MOST_AT_ONCE

    def stage(self, model_input: str) -> _Files:
        folder, thread = Path(self._scratch.name), threading.get_ident()
        files = _Files(folder / f"input-{thread}.txt", folder / f"output-{thread}.wav")
        files.text.write_bytes(f"{model_input}\n".encode())
        files.audio.unlink(missing_ok=True)  # Or the last request's would pass for this one's.
        return files

    def synthesize(self, request: _Files) -> Deferred | Iterator[Output]:
        if _OUTPUT not in self.context.options["command"]:
            return self._streamed(self._start(request, subprocess.PIPE))
        _require_success(self._start(request, None).wait())
        return Deferred(partial(self._read, request.audio))

    def hang_up(self) -> None:
        if child := self._child:
            child.kill()

    def child_peak(self) -> int | None:
        child, self._child = self._child, None
        return child.peak if child else None

    def evidence(self) -> Evidence:
        options = self.context.options
        settings: dict[str, OptionValue] = {"program": self._fingerprint()}
        if options["rate"]:
            settings["rate"] = options["rate"]
        details: dict[str, OptionValue] = {"sample_rate": self._rate}
        details["OMP_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"]
        return Evidence(settings, details=details, notes=(_INCLUDES_START,))

    def _program(self) -> str:
        options = self.context.options
        name = os.path.expanduser(split_command(options["command"])[0])  # noqa: PTH111
        is_path = "/" in name or os.sep in name
        if found := shutil.which(Path(options["folder"], name) if is_path else name):
            return str(Path(found).absolute())
        raise Unavailable(
            f"There is no program `{Path(name).name}` that can be run.",
            "Install it, or give its path, which is absolute or starts from `folder` with a dot.",
        )

    def _start(self, files: _Files, stdout: int | None) -> Child:
        options = self.context.options
        words = [
            w.replace(_INPUT, str(files.text)).replace(_OUTPUT, str(files.audio))
            for w in self._words
        ]
        # A file as stdin takes a text of any length, whether or not the program reads it.
        with Path(os.devnull if _INPUT in options["command"] else files.text).open("rb") as stdin:
            try:
                process = subprocess.Popen(
                    words,
                    bufsize=0,
                    stdin=stdin,
                    stdout=stdout,
                    cwd=options["folder"],
                    env=self._environment,
                )
            except OSError as error:
                raise Unavailable(
                    f"Its command cannot be started: {error.strerror}.", "Check `command`."
                ) from None
        self._child = child = Child(process)
        return child

    def _streamed(self, child: Child) -> Iterator[Output]:
        assert child.process.stdout
        with child.process.stdout as stdout:
            blocks = _limited(iter(partial(stdout.read, _BLOCK_BYTES), b""))
            try:
                yield from self._decoded(blocks)
            except GeneratorExit:
                child.kill()
                child.wait()
                raise
            except RequestFailed:
                for _ in blocks:  # If it fails too, its status says more than its output does.
                    pass
                _require_success(child.wait())
                raise
        _require_success(child.wait())

    def _read(self, file: Path) -> Output:
        if not file.is_file():
            raise RequestFailed("not audio", f"It left no file at {_OUTPUT}.", _WHERE_TO_WRITE)
        with file.open("rb") as audio:
            chunks = list(self._decoded(_limited(iter(partial(audio.read, _BLOCK_BYTES), b""))))
        return Output(np.concatenate([chunk.values for chunk in chunks]), chunks[0].rate)

    def _decoded(self, blocks: Iterator[bytes]) -> Iterator[Output]:
        rate = self.context.options["rate"]
        bare = Encoding(rate) if rate else None
        chunks = decode(_not_text(blocks), bare, marks_its_end=False, remedy=_WHERE_TO_WRITE)
        if (first := next(chunks, None)) is None:
            raise RequestFailed("not audio", "It wrote no samples.", _WHERE_TO_WRITE)
        self._rate = int(first.rate)
        yield first
        yield from chunks

    def _fingerprint(self) -> str:
        """Cover the command and the small files that it names, alike on every machine."""
        options = self.context.options
        digest = hashlib.sha256(options["command"].encode(errors="replace"))
        for word in split_command(options["command"]):
            with suppress(OSError, ValueError):
                file = Path(options["folder"], word)
                is_in_folder = not Path(word).is_absolute() and file.is_file()
                if is_in_folder and file.stat().st_size <= _LARGEST_SCRIPT:
                    digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
        return digest.hexdigest()[:8]


def _require_success(status: int) -> None:
    if status:
        kind = f"exit status {status}" if status > 0 else f"signal {-status}"
        named = f" ({signal.strsignal(-status)})" if status < 0 else ""
        raise RequestFailed(kind, f"The program ended with {kind}{named}.")


def _limited(blocks: Iterator[bytes]) -> Iterator[bytes]:
    received = 0
    for block in blocks:
        if (received := received + len(block)) > _MOST_BYTES:
            raise InputError(f"It wrote over {_MOST_BYTES >> 20} MiB for one sentence.")
        yield block


def _not_text(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """With `rate`, any bytes would pass for PCM, even a message such as "Saved to out.wav"."""
    is_text = None
    for block in blocks:
        is_text = is_text is not False and not block.translate(None, _TEXT_BYTES)
        yield block
    if is_text:
        raise RequestFailed("not audio", "It wrote text.", _WHERE_TO_WRITE)
