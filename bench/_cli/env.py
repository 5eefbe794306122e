"""`bench env`."""

import argparse
import sys

from bench._api.errors import InputError
from bench._cli import arguments as types
from bench._cli.output import show
from bench._environments import Environments
from bench._plan import flags
from bench._registry import Registry
from bench._report.blocks import Paragraph, Table
from bench._report.text import size


def add_arguments(parser: types.Parser) -> None:
    example = "bench env create old torch==2.9.1"
    types.define(parser, _list, example)
    parser.set_defaults(format="terminal")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", parser_class=types.Parser)

    summary = "install packages into a new environment, for `env=NAME`"
    create = types.add_command(actions, "create", summary)
    types.define(create, _create, example)
    create.add_argument("name", metavar="NAME")
    create.add_argument(
        "requirements",
        nargs="*",
        metavar="REQUIREMENT",
        help="as pip takes them, and PIP_EXTRA_INDEX_URL applies; default: those of the model NAME",
    )
    create.add_argument("--python", metavar="PATH", help="default: the one that runs bench")
    types.add_flags(create.add_argument, flags.PLUGIN)

    listing = types.add_command(actions, "list", "list the environments")
    types.define(listing, _list, "bench env list")
    types.add_format(listing, "terminal", "markdown", "json")

    remove = types.add_command(actions, "remove", "delete environments")
    types.define(remove, _remove, "bench env remove old")
    remove.add_argument("names", nargs="+", metavar="NAME")


def _create(arguments: argparse.Namespace) -> int:
    name, model = arguments.name, Registry.discover(arguments.plugins).models.get(arguments.name)
    of_model = model.requirements if model else ()
    if not (requirements := arguments.requirements or of_model):
        raise InputError(
            f"`{name}` is not a model that needs an environment.",
            f"Say what to install, as in `bench env create {name} torch==2.9.1`.",
        )
    print("Installing. A runtime with torch takes a few minutes.", file=sys.stderr)
    Environments.default().create(name, requirements, arguments.python)
    use = f"--model {name}" if of_model else f"--backends 'cpu[env={name}]'"
    print(f"Ready. Use it as in `{use}`.", file=sys.stderr)
    return 0


def _list(arguments: argparse.Namespace) -> int:
    environments = Environments.default()
    found = environments.all()
    rows = [
        [e.name, e.python, size(environments.size_of(e.name)), " ".join(e.requirements)]
        for e in found
    ]
    table = Table("Environments", ["name", "Python", "size", "requirements"], rows, range(2, 3))
    none = Paragraph("There are no environments. `bench env create` makes one.")
    show(arguments.format, [table if found else none], {"environments": found})
    return 0


def _remove(arguments: argparse.Namespace) -> int:
    for name in arguments.names:
        Environments.default().remove(name)
    return 0
