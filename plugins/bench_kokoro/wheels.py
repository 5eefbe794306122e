"""Makes `kokoro` and `misaki` importable where pip will not install them.

Both are pure Python, but declare that they need a Python older than 3.13, where pip picks a
release that predates that bound and has another interface. Their wheels are fetched into the
cache, checked against these hashes, and imported from there.
"""

import re
import sys
from importlib import metadata
from importlib.util import find_spec

from bench import Unavailable, Wheel

_VERSION = "0.9.4"
_WHEELS = {
    "kokoro": (
        "ea/cc/75f41633c75224ba820a4533163bc8b070b6bf25416014074c63284c2d4e",
        "a129dc6364a286bd6a92c396e9862459d3d3e45f2c15596ed5a94dcee5789efd",
    ),
    "misaki": (
        "82/ec/0ee4110ddb54278b8f21c40a140370ae8f687036c4edf578316602697c56",
        "90e2eeb169786c014c429e5058d2ea6bcd02d651f2a24450ba6c9ffc0f8da15a",
    ),
}


def make_importable(package: str, *, replace_outdated: bool = False) -> None:
    if find_spec(package) is None or (replace_outdated and _is_outdated(package)):
        folder, sha256 = _WHEELS[package]
        try:
            wheel = Wheel(folder, f"{package}-{_VERSION}-py3-none-any.whl", sha256).fetch()
        except Unavailable as error:
            raise Unavailable(error.cause, install_advice(package)) from error
        sys.path.insert(0, str(wheel.path))


def install_advice(package: str) -> str:
    return f"Run `pip install --no-deps --ignore-requires-python {package}=={_VERSION}`."


def _is_outdated(package: str) -> bool:
    try:
        return _release(metadata.version(package)) < _release(_VERSION)
    except metadata.PackageNotFoundError:  # A clone on PYTHONPATH.
        return False


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
