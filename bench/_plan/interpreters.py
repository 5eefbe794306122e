"""Finds the Python that a variant names, or that a model needs."""

import shutil
import sys
from importlib.metadata import distributions

from bench._api.errors import InputError, Unavailable
from bench._api.options import Options
from bench._api.specs import ModelSpec
from bench._environments import Environments


def interpreter(options: Options, prefix: str = "") -> str | None:
    path, name = options[f"{prefix}python"], options[f"{prefix}env"]
    if path and name:
        raise InputError(
            f"`{prefix}python` and `{prefix}env` both choose an interpreter.", "Leave one out."
        )
    if name:
        path = Environments.default().folder_of(name)
    return _python_at(path) if path else None


def home_of(model: ModelSpec) -> str:
    """Return the interpreter in which the model is prepared, and by default run."""
    if not model.requirements:
        return sys.executable
    environments = Environments.default()
    if any(environment.name == model.name for environment in environments.all()):
        return _python_at(environments.folder_of(model.name))
    if model.packages and any(distributions(name=model.packages[0])):
        return sys.executable
    raise Unavailable(
        f"The model `{model.name}` needs an environment of its own.",
        f"Run `bench env create {model.name}`, once.",
    )


def python_in(path: object) -> str | None:
    # Never resolved through links: that would step out of a virtual environment.
    places = (str(path), f"{path}/bin/python", f"{path}/Scripts/python.exe")
    return next(filter(None, map(shutil.which, places)), None)


def _python_at(path: object) -> str:
    if (found := python_in(path)) is None:
        raise InputError(
            f"There is no Python at {path}.", "Give an interpreter or a virtual environment."
        )
    return found
