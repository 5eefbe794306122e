"""`bench calibrate`."""

import argparse
from collections.abc import Callable
from functools import partial

from bench._calibrate import agreement, load, misbehaviour, planted, stopping, tuning, verdicts
from bench._calibrate.document import calibration_document
from bench._calibrate.trial import ENOUGH_COMPARISONS, Check
from bench._cli import arguments as types
from bench._cli.output import show
from bench._cli.progress import shown_progress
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
    add("--comparisons", type=types.count, metavar="N", help="of identical work; default: 100")
    types.add_format(parser, "terminal", "markdown", "json")


def execute(arguments: argparse.Namespace) -> int:
    models = {name: m for name, m in Registry.discover().models.items() if m.bare_scripts}
    slow = [*_SLOW_CHECKS, *(name for name, model in models.items() if model.default_for)]
    usual = [*_CHECKS, *(() if arguments.quick else slow)]
    names = arguments.only.split(",") if arguments.only else usual
    if strangers := set(names) - set(known := [*_CHECKS, *_SLOW_CHECKS, *models]):
        raise unknown("check", min(strangers), known)
    rounds = 2 if arguments.quick else 6
    count = arguments.comparisons or (4 if arguments.quick else ENOUGH_COMPARISONS)
    with shown_progress() as observer:
        runners: dict[str, Callable[[], list[Check]]] = {
            "costs": planted.check_costs,
            "spike": planted.check_spike,
            "heard": planted.check_heard,
            "overhead": planted.check_overhead,
            "verdicts": lambda: verdicts.check_false_verdicts(count, observer),
            "power": lambda: verdicts.check_power(max(1, count * 2 // 5), observer),
            "crowd": lambda: misbehaviour.check_crowd(count, observer),
            "gate": lambda: misbehaviour.check_gate(max(1, count // 5), observer),
            "faults": misbehaviour.check_faults,
            "stopping": lambda: stopping.check_stopping(count, observer),
            "tuning": lambda: tuning.check_tuning(max(1, count * 2 // 5), observer),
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
