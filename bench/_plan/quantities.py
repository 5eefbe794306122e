"""Reads the numbers that users type. A ValueError says what was wanted."""

import re

_NUMBER = r"(\d{1,15}(?:\.\d*)?|\.\d+)"


def count(text: str) -> int:
    if not re.fullmatch(r"\d{1,12}", text) or not int(text):
        raise ValueError(f"`{text}` is not a whole number above zero")
    return int(text)


def integer(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise ValueError(f"`{text}` is not a whole number") from None


def seconds(text: str) -> float:
    units = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
    return _quantity(text, units, "a time such as 90, 5m or 1h", least=1e-3)


def milliseconds(text: str) -> float:
    return _quantity(text, {"": 1, "ms": 1, "s": 1000}, "a time such as 500, 500ms or 2s", least=0)


def rate(text: str) -> float:
    return _quantity(text, {"": 1}, "a number of requests a second, such as 0.5", least=1e-3)


def byte_size(text: str) -> int:
    """A bare number is mebibytes."""
    units = {"": 1 << 20, "b": 1}
    for power, letter in enumerate("kmgt", 1):
        units |= dict.fromkeys((letter, f"{letter}b", f"{letter}ib"), 1024**power)
    return int(_quantity(text, units, "a size such as 800M or 4G", least=1, most=2**53))


def percent(text: str) -> float:
    """Return the share: 0.03 for "3" or "3%"."""
    return _quantity(text, {"": 1, "%": 1}, "a percentage such as 3", least=0) / 100


def share(text: str) -> float:
    """Read "0.3" or "30%"."""
    wanted = "a share such as 0.3 or 30%"
    return _quantity(text, {"": 100, "%": 1}, wanted, least=0, most=100) / 100


def _quantity(
    text: str, units: dict[str, int], wanted: str, *, least: float, most: float = 1e9
) -> float:
    match = re.fullmatch(rf"{_NUMBER}\s*([a-z%]*)", text.strip().lower())
    if (
        match
        and match[2] in units
        and least <= (value := float(match[1]) * units[match[2]]) <= most
    ):
        return value
    raise ValueError(f"`{text}` is not {wanted}")
