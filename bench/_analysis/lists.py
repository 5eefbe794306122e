"""Names and counts in a sentence: "`a`, `b` and `c`", "3 rounds"."""

from collections.abc import Mapping, Sequence


def listed(names: Sequence[str], conjunction: str = "and", *, most: int = 3) -> str:
    words = [f"`{name}`" for name in names[:most]]
    return joined(words + ([f"{len(names) - most} more"] if names[most:] else []), conjunction)


def joined(words: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else words[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tallied(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.items())
