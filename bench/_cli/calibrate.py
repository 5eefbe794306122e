"""`bench calibrate`."""

import argparse
from collections.abc import Callable
from functools import partial

from bench._calibrate import agreement, load, planted, verdicts
from bench._calibrate.check import Check, calibration_document
from bench._cli import arguments as types
from bench._cli.output import show
from bench._cli.progress import shown_progress
from bench._plan.flag import COUNT, Flag
from bench._probes.machine import describe_machine
from bench._registry import Registry
from bench._suggest import unknown

_CHECKS = ("costs", "spike", "heard", "overhead", "verdicts", "power", "crowd", "gate", "faults")
_SLOW_CHECKS = ("stopping", "tuning", "load")


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench calibrate --quick")
    add = parser.add_argument
    add("--quick", action="store_true", help="three minutes: a few comparisons, and no real model")
    checks = ", ".join((*_CHECKS, *_SLOW_CHECKS))
    add("--only", metavar="LIST", help=f"some of: {checks}, or a real model")
    types.add_flags(add, Flag("comparisons", "N", "of identical work; default: 100", COUNT))
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    models = {name: Registry.discover().model(name) for name in agreement.bare_scripts()}
    slow = [*_SLOW_CHECKS, *(name for name, model in models.items() if model.default_for)]
    usual = [*_CHECKS, *(() if arguments.quick else slow)]
    names = arguments.only.split(",") if arguments.only else usual
    if strangers := set(names) - set(known := [*_CHECKS, *_SLOW_CHECKS, *models]):
        raise unknown("check", min(strangers), known)
    rounds = 2 if arguments.quick else 6
    count = arguments.comparisons or (4 if arguments.quick else 100)
    fewer = max(1, count * 3 // 5)  # It takes 59 trials without a miss to show a rate of 95%.
    with shown_progress() as observer:
        runners: dict[str, Callable[[], list[Check]]] = {
            "costs": planted.check_costs,
            "spike": planted.check_spike,
            "heard": planted.check_heard,
            "overhead": planted.check_overhead,
            "verdicts": lambda: verdicts.check_false_verdicts(count, observer),
            "power": lambda: verdicts.check_power(fewer, observer),
            "crowd": lambda: verdicts.check_crowd(count, observer),
            "gate": lambda: verdicts.check_gate(fewer, observer),
            "faults": planted.check_faults,
            "stopping": lambda: verdicts.check_stopping(count, observer),
            "tuning": lambda: verdicts.check_tuning(fewer, observer),
            "load": lambda: load.check_load(observer),
        }
        for name, model in models.items():
            runners[name] = partial(agreement.check_agreement, model, rounds, observer)
        observer.stage("Calibrating")
        checks = [check for name in names for check in runners[name]()]
    machine = describe_machine()
    result = {"machine": machine, "checks": checks}
    show(arguments.format, calibration_document(checks, machine), result)
    return int(any(check.met is False for check in checks))
