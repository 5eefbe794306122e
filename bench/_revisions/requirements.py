"""Reads the packages that a revision asks for, and says whether an installed one will do."""

import operator
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_LISTS = re.compile(
    r"(?:.*/)?(?:[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements/[^/]*\.(?:txt|in)"
    r"|pyproject\.toml|setup\.(?:py|cfg)|(?:uv|poetry|pdm|Pipfile)\.lock|environment\.ya?ml)"
)
_NODE_LISTS = ("package.json", "package-lock.json", "yarn.lock", "pnpm-lock.yaml")
_REQUIREMENT = re.compile(
    r"([A-Za-z0-9][\w.-]*)\s*(?:\[[^]]*\])?\s*((?:[<>=~^@]|!=)[^;#\\]*)?(?:[;#\\].*)?"
)
_PIPFILE_ENTRY = re.compile(r'"([\w.-]+)": \{[^{}]*"version": "([^"]+)"')
_CLAUSE = re.compile(r"([<>=!~]=?)(\d+(?:\.\d+)*)")
_HOLDS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
_HOLDS |= {">": operator.gt, ">=": operator.ge}


class Requirement(NamedTuple):
    package: str
    versions: str
    """Such as `>=1.2,<2`."""
    file: str

    def allows(self, version: str) -> bool:
        """What cannot be checked, such as an address, is not allowed."""
        return all(_allows(clause, version) for clause in filter(None, self.versions.split(",")))


def lists_requirements(path: str) -> bool:
    return bool(_LISTS.fullmatch(path))


def lists_node_packages(path: str) -> bool:
    return PurePath(path).name in _NODE_LISTS


def read_requirements(root: Path, paths: Iterable[str]) -> set[Requirement]:
    found = set()
    for path in filter(lists_requirements, paths):
        with suppress(OSError, ValueError):  # Nothing could be installed from such a file either.
            for line in _lines(root / path):
                if match := _REQUIREMENT.fullmatch(line.strip()):
                    versions = "".join((match[2] or "").split())
                    found.add(Requirement(normalized(match[1]), versions, path))
    return found


def normalized(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def _lines(file: Path) -> Iterable[str]:
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    if file.name == "pyproject.toml":
        return _dependencies(tomllib.loads(text))
    if file.name == "Pipfile.lock":
        return map("".join, _PIPFILE_ENTRY.findall(text))
    if file.suffix == ".lock":
        pins = re.findall(r'^name = "(.+)"\nversion = "(.+)"', text, re.MULTILINE)
        return map("==".join, pins)
    if file.suffix == ".py":
        return re.findall(r"""["']([^"'\n]+)["']""", text)
    return (line.strip().removeprefix("- ") for line in text.splitlines())


def _dependencies(table: object, is_listed: bool = False) -> Iterator[str]:
    if isinstance(table, list) and is_listed:
        yield from (entry for entry in table if isinstance(entry, str))
    for key, value in table.items() if isinstance(table, dict) else ():
        version = value.get("version") if isinstance(value, dict) else value
        if is_listed and isinstance(version, str):  # Poetry's spelling.
            yield f"{key}{'==' * version[:1].isdigit()}{version.strip('*')}"
        else:
            yield from _dependencies(value, is_listed or "dependenc" in key)


def _allows(clause: str, version: str) -> bool:
    if clause in (f"=={version}", f"={version}"):
        return True
    bound, installed = _CLAUSE.fullmatch(clause), re.fullmatch(r"([\d.]+)(?:\+.*)?", version)
    if not bound or not installed:
        return False
    have, want = ([*map(int, text.split("."))] for text in (installed[1], bound[2]))
    if bound[1] == "~=":
        return have >= want and have[: len(want) - 1] == want[:-1]
    padded = ((numbers + [0] * 8)[:8] for numbers in (have, want))
    return bound[1] in _HOLDS and bool(_HOLDS[bound[1]](*padded))
