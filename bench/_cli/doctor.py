"""`bench doctor`."""

import argparse
import sys

from bench._api.cache import Cache
from bench._cli import arguments as types
from bench._plan import flags
from bench._probes.machine import describe_machine
from bench._registry import Registry
from bench._report.documents.inventory import doctor_document
from bench._report.formats import terminal
from bench._surveys.backends import machine_facts, survey


def add_arguments(parser: types.Parser) -> None:
    types.define(parser, execute, "bench doctor")
    types.add_flags(parser.add_argument, flags.PLUGIN)


def execute(arguments: argparse.Namespace) -> int:
    registry = Registry.discover(arguments.plugins)
    checks = survey(registry)
    facts = machine_facts(checks)
    cache = Cache.default().root
    terminal.draw(doctor_document(registry, checks, describe_machine(), facts, cache), sys.stdout)
    return 0
