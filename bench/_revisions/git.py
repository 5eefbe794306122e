"""Reads a git repository. What git would write or download goes to a temporary folder."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from bench._api.commands import quoted
from bench._api.errors import InputError
from bench._record.header import Code

WORKING_TREE = "."
SUBMODULE = "160000"
"""The mode of a submodule's entry."""

_READ_ONLY = (
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "maintenance.auto=false",
    "gc.auto=0",
)
_EVERY_FILE = (
    "core.sparseCheckout=false",
    "index.sparse=false",
    "filter.lfs.required=true",
    "lfs.skipDownloadErrors=false",
)


@dataclass(frozen=True)
class Revision:
    commit: str
    files: Mapping[str, str] = field(compare=False, repr=False)
    """The mode and hash of each file by its path, also inside submodules."""
    is_working_tree: bool = False
    edits: str = ""
    """A hash of the working tree's uncommitted changes."""

    @property
    def id(self) -> str:
        return f"{self.commit}+{self.edits}" if self.edits else self.commit

    @property
    def short(self) -> str:
        return f"{self.commit[:7]}+edits" if self.edits else self.commit[:7]

    def differences(self, other: "Revision") -> frozenset[str]:
        return frozenset(path for path, _ in self.files.items() ^ other.files.items())


class _GitError(InputError):
    def __init__(self, output: str, remedy: str) -> None:
        lines = output.strip().splitlines() or ["nothing"]
        self.output = output
        self.said = next((line for line in lines if line.startswith("fatal:")), lines[-1])
        super().__init__(
            f"--revisions needs a git repository that it can read, and git says: {self.said}.",
            remedy,
        )


@dataclass(frozen=True)
class Repository:
    top: Path
    outputs: tuple[Path, ...] = ()
    """The folders that this run writes, which belong to no revision."""

    @classmethod
    def around(cls, folder: Path, outputs: tuple[Path, ...] = ()) -> "Repository":
        top = _git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")
        return cls(Path(top).resolve(), outputs)

    def submodule(self, path: str) -> "Repository | None":
        """Return None for one that is not checked out."""
        return Repository(self.top / path) if (self.top / path / ".git").exists() else None

    def revision(self, name: str) -> Revision:
        try:
            commit = self._run("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except InputError:
            raise InputError(
                f"This repository has no revision `{name}`.",
                "Name a branch, tag or commit, or `.` for the working tree. "
                "Another person's commit needs a `git fetch` first.",
            ) from None
        return Revision(commit.strip(), dict(self._files(commit.strip())))

    def code(self, revision: Revision | None = None) -> Code:
        """Describe a revision, or else the working tree's tracked files."""
        name = revision.commit if revision else "HEAD"
        commit, time = self._run(
            "log", "-1", "--no-show-signature", "--format=%H %ct", name, "--"
        ).split()
        edits = revision.edits if revision else self._run("status", "--porcelain", "-uno")
        depth = int(self._run("rev-list", "--count", commit, "--")) - 1
        return Code(commit=commit, time=int(time), depth=depth, has_edits=bool(edits))

    def index(self) -> Iterator[tuple[str, str, bool]]:
        """Yield each tracked path, its mode and hash, and whether `git status` overlooks it."""
        # To expand a sparse index itself, git would touch the user's objects.
        unexpanded = ["--sparse"] if "true" in self._configured("index.sparse") else []
        for line in self._entries("ls-files", "--stage", "-v", *unexpanded):
            about, _, path = line.partition("\t")
            tag, mode, blob, _ = about.split()
            if path.endswith("/"):
                yield from ((path + p, f"{m} {b}", True) for p, m, b in self._listing(blob))
                continue
            yield path, f"{mode} {blob}", tag == "S" or tag.islower()

    def status(self) -> Iterator[tuple[str, str]]:
        """Yield git's two letters and a path: `??` is untracked, and `!!` ignored."""
        flags = ("--porcelain", "--no-renames", "--untracked-files=all", "--ignored=matching")
        for line in self._entries("status", *flags, "--ignore-submodules=all"):
            yield line[:2], line[3:].removesuffix("/")

    def hashes(self, paths: list[str]) -> list[str]:
        """Return those that files of the working tree would have in a commit."""
        batches = (paths[at : at + 200] for at in range(0, len(paths), 200))
        return [h for batch in batches for h in self._run("hash-object", "--", *batch).split()]

    def linked(self) -> list[Path]:
        """Return the paths that the user wants linked, and not copied."""
        return [self.top / Path(path).expanduser() for path in self._configured("bench.link")]

    def export(self, commit: str, folder: Path) -> None:
        """Write all of a commit's files as a checkout would, and those of its submodules."""
        folder.mkdir(parents=True, exist_ok=True)
        try:
            reading = ("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
            self._run(f"--work-tree={folder}", *reading, is_export=True)
        except _GitError as error:
            cause = f"The files of {commit[:7]} cannot be checked out. Git says: {error.said}."
            raise InputError(cause, self._remedy(commit, error.output)) from None
        for path, mode, pinned in self._listing(commit):
            if mode == SUBMODULE and (submodule := self.submodule(path)):
                submodule.export(pinned, folder / path)

    def _remedy(self, commit: str, output: str) -> str:
        git = f"git -C {quoted(self.top)}"
        if "lfs" in output:
            return (
                f"With Git LFS installed, run `{git} lfs fetch origin {commit}`. "
                "Files that the code does not need can be named in git's `lfs.fetchexclude`."
            )
        if "promisor" in output:
            return f"This is a partial clone. Run `{git} fetch --refetch --no-filter origin`."
        return "Mend that, then try again."

    def _files(self, commit: str) -> Iterator[tuple[str, str]]:
        for path, mode, blob in self._listing(commit):
            if mode != SUBMODULE or not (submodule := self.submodule(path)):
                yield path, f"{mode} {blob}"
                continue
            try:
                yield from ((f"{path}/{inner}", entry) for inner, entry in submodule._files(blob))
            except _GitError as error:
                raise InputError(
                    f"The submodule {path} lacks the commit that {commit[:7]} needs. "
                    f"Git says: {error.said}.",
                    f"Run `git -C {quoted(submodule.top)} fetch origin {blob}`.",
                ) from None

    def _listing(self, commit: str) -> Iterator[tuple[str, str, str]]:
        for line in self._entries("ls-tree", "-r", commit):
            about, _, path = line.partition("\t")
            mode, _, blob = about.split()
            yield path, mode, blob

    @cached_property
    def _objects(self) -> Path:
        return self.top / _git(self.top, "rev-parse", "--git-path", "objects").removesuffix("\n")

    @cached_property
    def _config(self) -> list[str]:
        return _git(self.top, "config", "-z", "--list").split("\0")

    def _configured(self, pattern: str) -> list[str]:
        settings = (entry.partition("\n") for entry in self._config)
        return [value for key, _, value in settings if fnmatchcase(key, pattern)]

    def _lfs_filter(self, scratch: Path) -> str:
        """Return a filter that looks in the user's store before it downloads into its own.

        With a store of its own, LFS cannot fetch from a remote on this disk, so it looks there too.
        """
        git_folder = self._objects.parent
        remotes = (self.top / u.removeprefix("file://") for u in self._configured("remote.*.url"))
        stores = [git_folder / name for name in ("lfs", *self._configured("lfs.storage"))]
        stores += (Path(unquote(str(r)), name) for r in remotes for name in ("lfs", ".git/lfs"))
        alternates = []
        for number, store in enumerate(filter(os.path.isdir, stores)):
            if store.name != "lfs":  # It is looked for under that name, beside an alternate.
                (link := scratch / str(number) / "lfs").parent.mkdir()
                link.symlink_to(store)
                store = link
            alternates.append(str(store.with_name("objects")))
        variable = f"GIT_ALTERNATE_OBJECT_DIRECTORIES={shlex.quote(os.pathsep.join(alternates))}"
        return f"{variable} git-lfs filter-process"

    def _entries(self, command: str, *arguments: str) -> list[str]:
        return self._run(command, "-z", *arguments).split("\0")[:-1]

    def _run(self, *arguments: str, is_export: bool = False) -> str:
        # A partial clone fetches as it is read, and LFS stores files and installs hooks.
        with tempfile.TemporaryDirectory(prefix="bench-git-") as scratch:
            Path(scratch, "objects/info").mkdir(parents=True)
            Path(scratch, "objects/info/alternates").write_bytes(bytes(self._objects) + b"\n")
            settings = [*_READ_ONLY, f"lfs.storage={scratch}/lfs", f"core.hooksPath={scratch}"]
            variables = {"GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}
            if is_export:
                settings += [*_EVERY_FILE, f"filter.lfs.process={self._lfs_filter(Path(scratch))}"]
                variables |= {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_LFS_SKIP_SMUDGE": "0"}
            flags = (word for setting in settings for word in ("-c", setting))
            return _git(self.top, *flags, *arguments, **variables)


def _git(folder: Path, *arguments: str, **variables: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, "--no-optional-locks", *arguments],
            env=os.environ | {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    except FileNotFoundError:
        raise InputError("--revisions needs git, which is not installed.", "Install it.") from None
    if done.returncode:
        output = done.stderr.decode(errors="replace")
        if "safe.directory" in output:
            raise _GitError(output, f"Run `{output.strip().splitlines()[-1].strip()}`.")
        raise _GitError(
            output, "Run bench inside your clone, or name it with the backend's `folder`."
        )
    return os.fsdecode(done.stdout)
