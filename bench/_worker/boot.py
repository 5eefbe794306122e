"""The script that starts a worker, in this interpreter or another.

Its arguments say where bench and the plugins lie: first those that must be the runner's, then
those that are lent only if this environment lacks them. They are lent one by one, since putting
their folder on sys.path would lend the runner's torch as well. The last argument says whether the
worker runs the user's own code.
"""

import json
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location


class _LentPackages:
    def __init__(self, origins: dict[str, str]) -> None:
        self._origins = origins

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        origin = self._origins.get(name)
        return spec_from_file_location(name, origin) if origin else None


if __name__ == "__main__":
    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]  # This folder, whose modules would shadow others.
    first, last, is_private = map(json.loads, sys.argv[1:])
    sys.meta_path.insert(0, _LentPackages(first))
    sys.meta_path.append(_LentPackages(last))

    from bench._worker.errors import Reporter
    from bench._worker.serve import serve

    serve(Reporter({*first, *last}, is_private))
