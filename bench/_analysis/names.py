"""What reports call each scenario. The record and the JSON keep its key."""

from bench._record import scenarios

_NAMES: dict[str, str] = {
    scenarios.NOVEL: "new sentences",
    scenarios.REPEAT: "repeats",
    scenarios.REVISIT: "later repeats",
    scenarios.SEEN_SHAPE: "new text of a known length",
    scenarios.COLD: "cold start",
    scenarios.RESTART_SEEN: "known text after a restart",
    scenarios.RESTART_UNSEEN: "new text after a restart",
    scenarios.AUDIBLE: "first sound",
    scenarios.STALL: "pauses",
    scenarios.FED: "fed replies",
    scenarios.FED_WAITS: "waits in fed replies",
    scenarios.INTERRUPTED: "replies after an interruption",
    scenarios.TYPICAL: "the typical request",
    scenarios.TOGETHER: "new and repeated sentences together",
}
_STEPS: dict[str, str] = {
    scenarios.FIRST: "the first request",
    scenarios.PRIMER: "an untimed request",
    scenarios.AGAIN: "speaking again, for its grade",
    "import": "importing",
    "load": "loading",
    "evidence": "checking what ran",
    "exercise": "waking the GPU",
}


def step_name(step: str) -> str:
    """Name something that a worker does, which may be a scenario."""
    return _STEPS.get(step) or plain_name(step)


def plain_name(scenario: str) -> str:
    return _NAMES.get(scenario, scenario)
