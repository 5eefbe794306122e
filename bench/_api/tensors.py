"""Accounts for a checkpoint's tensors. Lenient loading would time a half-trained model."""

from collections.abc import Mapping

from bench._api.errors import InputError


def require_tensors(
    found: Mapping[str, object], expected: Mapping[str, object], source: str, remedy: str
) -> None:
    """Raise `InputError` unless both have the same names, and under each the same `shape`."""
    problems = {
        "missing": expected.keys() - found.keys(),
        "unknown": found.keys() - expected.keys(),
        "of the wrong shape": {
            name
            for name in expected.keys() & found.keys()
            if getattr(found[name], "shape", None) != getattr(expected[name], "shape", None)
        },
    }
    described = [
        f"{len(names)} {problem}, such as {min(map(str, names))}"
        for problem, names in problems.items()
        if names
    ]
    if described:
        cause = f"The tensors in {source} do not fit the model: {'; '.join(described)}."
        raise InputError(cause, remedy)
