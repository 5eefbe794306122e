"""A user's git repository, with a small synthesiser whose costs are planted."""

import copy
import hashlib
import os
import re
import shlex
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
SOUND = "tone * (1.2 + numpy.sin(9 * at)) / 8 * numpy.minimum(1, 10 * at[::-1]) ** 2"
NOISE = "numpy.random.default_rng(0).uniform(-0.3, 0.3, at.size)"
WRAPPER = "from mytts.voice import speak\n"


def voice(seconds=0.0, audio=SOUND):
    return VOICE.format(seconds=seconds, audio=audio)


def computed(path):
    """Return Python that gives the path, and in whose text nobody can find it."""
    return f"{str(path)[::-1]!r}[::-1]"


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

    def link(self, name, target):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).symlink_to(target)

    def add_submodule(self, name, files):
        """Return the submodule as it is checked out here."""
        origin = Project(self.folder.with_name(f"origin of {name}"))
        origin.commit(files)
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin.folder, name)
        self.commit({})
        origin.folder = self.folder / name
        return origin

    def cloned(self, folder, *flags):
        self.git("clone", "-q", *flags, self.folder.as_uri(), folder)
        clone = copy.copy(self)
        clone.folder = folder
        return clone

    def follow(self, remedy):
        """Run the git command that a message advises."""
        self.git(*shlex.split(re.findall(r"`git ([^`]*)`", remedy)[0]))

    def state(self):
        """Every file, git's own included, with its content and its time."""
        files = (file for file in self.folder.rglob("*") if file.is_file())
        return {f: (hashlib.sha256(f.read_bytes()).digest(), os.stat(f).st_mtime_ns) for f in files}  # noqa: PTH116
