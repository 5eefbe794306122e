"""Reads a git repository. Nothing here writes to it, not even to refresh its index."""

import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bench._api.cache import file_sha256, fingerprint
from bench._api.errors import InputError
from bench._revisions.kinds import is_source

WORKING_TREE = "."
_READ_ONLY = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false")


@dataclass(frozen=True)
class Revision:
    commit: str
    is_working_tree: bool = False
    edits: str = ""
    """A hash of the working tree's uncommitted changes."""

    @property
    def id(self) -> str:
        return f"{self.commit}+{self.edits}" if self.edits else self.commit

    @property
    def short(self) -> str:
        return f"{self.commit[:7]}+edits" if self.edits else self.commit[:7]


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository":
        top = cls(folder)._run("rev-parse", "--show-toplevel").removesuffix("\n")
        return cls(Path(top).resolve())

    def revision(self, name: str) -> Revision:
        if name == WORKING_TREE:
            files = ((path, self.top / path) for path in sorted(self.edited))
            edits = [(path, file.is_file() and file_sha256(file)) for path, file in files]
            return Revision(
                self.revision("HEAD").commit, True, fingerprint(edits)[:8] if edits else ""
            )
        try:
            commit = self._run("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except InputError:
            raise InputError(
                f"This repository has no revision `{name}`.",
                "Name a branch, tag or commit, or `.` for the working tree. "
                "Another person's commit needs a `git fetch` first.",
            ) from None
        return Revision(commit.strip())

    def changed(self, one: Revision, other: Revision) -> set[str]:
        """Return the paths of the files that may differ between two revisions."""
        paths = self._paths(
            "diff-tree", "-r", "--name-only", "--no-renames", one.commit, other.commit
        )
        return {*paths, *(self.edited if one.edits != other.edits else ())}

    def tracked(self) -> list[str]:
        return self._paths("ls-files", "--cached")

    def untracked(self) -> list[str]:
        """Ignored ones too. A folder with nothing tracked in it stands for its files."""
        return self._paths("ls-files", "--others", "--directory")

    def export(self, commit: str, folder: Path) -> dict[str, str]:
        """Write a commit's files as a checkout would. Return its submodules' commits, by path."""
        folder.mkdir(parents=True, exist_ok=True)
        index = folder.with_name(f"{folder.name}.index")
        self._run("read-tree", commit, index=index)
        self._run(f"--work-tree={folder}", "checkout-index", "--all", index=index)
        index.unlink()
        entries = (line.split(maxsplit=3) for line in self._paths("ls-tree", "-r", commit))
        return {path: pinned for _, kind, pinned, path in entries if kind == "commit"}

    @cached_property
    def edited(self) -> set[str]:
        """The paths of uncommitted changes. A new file counts only if it is source."""
        lines = self._paths("status", "--porcelain", "--no-renames", "--untracked-files=all")
        return {line[3:] for line in lines if not line.startswith("??") or is_source(line[3:])}

    def _paths(self, command: str, *arguments: str) -> list[str]:
        return self._run(command, "-z", *arguments).split("\0")[:-1]

    def _run(self, *arguments: str, index: Path | None = None) -> str:
        own_index = {"GIT_INDEX_FILE": str(index)} if index else {}
        try:
            done = subprocess.run(
                ["git", "-C", self.top, *_READ_ONLY, *arguments],
                env=os.environ | own_index,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except FileNotFoundError:
            raise InputError(
                "--revisions needs git, which is not installed.", "Install it."
            ) from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise InputError(
                f"--revisions needs a git repository that it can read, and git says: {said}.",
                "Run bench inside your clone, or name it with the backend's `folder`.",
            )
        return os.fsdecode(done.stdout)
