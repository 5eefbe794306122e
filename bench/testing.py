"""The conformance test for backends; see docs/plugins.md."""

from bench._api.errors import InputError, Unavailable
from bench._conformance.trial import find_faults, heavy_imports, run_trial
from bench._plan.request import read_keywords, settings_from
from bench._plan.setup import set_up
from bench._record.scenarios import REPEAT
from bench._registry import Registry

__all__ = ["check_backend"]

# Two processes, so that evidence which belongs to one of them shows.
_PLAN = {"quick": True, "processes": 2, "sentences": 2, "scenarios": REPEAT, "fidelity": "all"}


def check_backend(backend: str, *, allow_differs: bool = False, **flags: object) -> None:
    """Take an installed backend through a short run, and raise an AssertionError of its faults.

    `backend` is one item of `--backends`, and `flags` are as for `bench.api.run`. A backend that
    cannot run on this machine raises `bench.Unavailable`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line, and not this function.
    values = read_keywords(_PLAN | {"backends": backend} | flags)
    registry = Registry.discover(values.get("plugins"))
    settings = settings_from(values, registry)
    variant, *others = set_up(settings, registry).variants
    if others or "backends" in flags or settings.checks.save_audio is not None:
        raise InputError("A check takes one backend, and keeps no files.", "Use `bench.api.run`.")
    trial = run_trial(variant, settings, registry)
    if trial.row.status == "unavailable" and not trial.notes["fatal"]:
        raise Unavailable(f"`{variant.label}` cannot run here. {trial.row.reason}")
    faults = [*heavy_imports(variant.spec), *find_faults(trial, allow_differs=allow_differs)]
    if faults:
        listed = "".join(f"\n- {fault}" for fault in dict.fromkeys(faults))
        raise AssertionError(f"`{variant.label}` does not conform:{listed}")
