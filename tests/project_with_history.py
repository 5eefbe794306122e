"""A user's git repository, with a small synthesiser whose costs are planted."""

import hashlib
import os
import subprocess
import textwrap

VOICE = """
import pathlib, time
import numpy

def speak(text):
    time.sleep({seconds})
    pitch = float(pathlib.Path("weights.bin").read_text())
    at = numpy.arange(500 * len(text)) / 16000
    tone = sum(numpy.sin(2 * numpy.pi * pitch * n * at) / n for n in range(1, 12))
    return {audio}, 16000
"""
SOUND = "tone * (1.2 + numpy.sin(9 * at)) / 8"
NOISE = "numpy.random.default_rng(0).uniform(-0.3, 0.3, at.size)"
WRAPPER = "from mytts.voice import speak\n"


def voice(seconds=0.0, audio=SOUND):
    return VOICE.format(seconds=seconds, audio=audio)


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")
        self.write({".gitignore": "*.bin\n*.jsonl\n/out\n", "weights.bin": "140"})

    def git(self, *words):
        who = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        done = subprocess.run(
            ["git", *who, *words], cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(textwrap.dedent(text))

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "A change")
        return self.git("rev-parse", "HEAD")

    def state(self):
        """Every file, git's own included, with its content and its time."""
        files = (file for file in self.folder.rglob("*") if file.is_file())
        return {f: (hashlib.sha256(f.read_bytes()).digest(), os.stat(f).st_mtime_ns) for f in files}  # noqa: PTH116
