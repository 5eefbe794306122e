"""Finds the Python that a variant names, by path or by environment."""

import shutil

from bench._api.errors import InputError
from bench._api.options import Options
from bench._environments import Environments


def interpreter(options: Options, prefix: str = "") -> str | None:
    path, name = options[f"{prefix}python"], options[f"{prefix}env"]
    if path and name:
        raise InputError(
            f"`{prefix}python` and `{prefix}env` both choose an interpreter.", "Leave one out."
        )
    if name:
        path = Environments.default().folder_of(name)
    if not path:
        return None
    # Never resolved through links: that would step out of a virtual environment.
    places = (str(path), f"{path}/bin/python", f"{path}/Scripts/python.exe")
    found = next(filter(None, map(shutil.which, places)), None)
    if found is None:
        raise InputError(
            f"There is no Python at {path}.", "Give an interpreter or a virtual environment."
        )
    return found
