"""Where a side's files lie: each at its own absolute path, under a private folder.

So a relative path or link that leaves the repository means there what it means to the user.
"""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_ABSOLUTE_PATH = re.compile(r"""(?<![^\s:=,"'])(?:~(?=/)|(?=/[^/]))[^\s:,"']*""")
_BENCHS_VARIABLES = ("BENCH_CACHE_DIR", "TMPDIR")


@dataclass(frozen=True)
class Mirror:
    top: Path
    """Of the working tree."""
    base: Path

    @property
    def root(self) -> Path:
        return self.place_of(self.top)

    def place_of(self, path: Path) -> Path:
        return self.base.joinpath(path.drive.strip(":\\"), *path.parts[1:])

    def destination(self, path: Path) -> Path:
        """Resolve a path's links, but for those in the repository: each side has its own."""
        for folder in reversed([path, *path.parents]):
            if _resolved(folder) == self.top:
                inside = Path(os.path.normpath(self.top / path.relative_to(folder)))
                return inside if inside.is_relative_to(self.top) else self.destination(inside)
        return _resolved(path)

    def moved(self, value: str) -> str:
        """Return an option or variable with its paths into the working tree pointing here."""

        def unaliased(match: re.Match[str]) -> str:
            path = self.destination(Path(os.path.expanduser(match[0])))  # noqa: PTH111
            if not path.is_relative_to(self.top) or re.match(_whole(self.top), match[0]):
                return match[0]
            # The root's own name may hold spaces, at which a command would be split.
            if not (link := self.base / ".root").is_symlink():
                link.symlink_to(self.root, target_is_directory=True)
            return str(link / path.relative_to(self.top)) + "/" * match[0].endswith("/")

        plain = _ABSOLUTE_PATH.sub(unaliased, value)
        return re.sub(_whole(self.top), lambda _: str(self.root), plain)

    def moved_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return those that point into the working tree, such as an active environment's."""
        moved = {k: self.moved(v) for k, v in variables.items() if k not in _BENCHS_VARIABLES}
        return {name: value for name, value in moved.items() if value != variables[name]}

    def relocate(self, file: Path, folders: Iterable[Path]) -> None:
        """Point the paths into those folders that are written in a text file at their copies."""
        before = file.read_bytes()
        if b"\0" in before or not (named := [f for f in folders if bytes(f) in before]):
            return
        text = before.decode(errors="surrogateescape")

        def placed(match: re.Match[str]) -> str:
            # A short path, such as /tts, may as well be a server's route.
            name = re.match(r"/[\w.-]+", text[match.end() : match.end() + 200])
            is_path = (
                len(Path(match[0]).parts) > 2
                or text.endswith("cd ", 0, match.start())
                or (name and os.path.lexists(match[0] + name[0]))
            )
            return str(self.place_of(Path(match[0]))) if is_path else match[0]

        mode = file.stat().st_mode
        file.unlink()  # It may be read-only.
        moved = re.sub("|".join(map(_whole, named)), placed, text)
        file.write_bytes(moved.encode(errors="surrogateescape"))
        file.chmod(mode)

    def fill_with_links(self, folders: Iterable[Path]) -> None:
        """Give the folders above what was copied a link to all else that they hold."""
        for folder in folders:
            if _resolved(place := self.place_of(folder)) == place:
                self.link_entries(folder, place)

    def link_entries(self, folder: Path, place: Path) -> None:
        with suppress(OSError):  # It cannot be listed, or Windows allows no links.
            for entry in folder.iterdir():
                if entry.name != ".git" and not os.path.lexists(place / entry.name):
                    (place / entry.name).symlink_to(self.reached(entry))

    def reached(self, path: Path) -> Path:
        """Return the side's copy of a path that is in the working tree, or on the way to it."""
        found = self.destination(path)
        is_copied = found.is_relative_to(self.top) or self.top.is_relative_to(found)
        return self.place_of(found) if is_copied else path


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop.


def _whole(path: Path) -> str:
    return rf"(?<![\w.-]){re.escape(str(path))}(?![\w.-])"
