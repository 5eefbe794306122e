import subprocess

import pytest

from bench import split_command
from bench._plan.request import read_keywords, settings_from
from bench._plan.setup import set_up
from bench._registry import Registry
from bench._runner.observer import Observer
from bench._runner.prepare.checking_out import checked_out
from bench._runner.prepare.context import PreparationContext
from bench._runner.process.workspace import Workspace, variant_environment
from project_with_history import Project

REGISTRY = Registry.discover()


class Listener(Observer):
    def __init__(self):
        self.said = []

    def say(self, text):
        self.said.append(text)


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path / "My Project")
    monkeypatch.chdir(project.folder)
    return project


@pytest.fixture
def sides():
    """Checks out both sides of a `program`, runs it once, and returns what each printed."""
    listener = Listener()
    with Workspace(say=listener.say) as workspace:

        def run(options, revisions="HEAD~,HEAD"):
            keywords = {"backends": f"program[{options}]", "revisions": revisions}
            setup = set_up(settings_from(read_keywords(keywords), REGISTRY), REGISTRY)
            context = PreparationContext(workspace, listener)
            run.said = listener.said
            run.notes, run.variants = context.notes, checked_out(setup.variants, context)
            return [answer(variant) for variant in run.variants]

        def answer(variant):
            done = subprocess.run(
                split_command(variant.options["command"]),
                cwd=variant.options["folder"],
                env=variant_environment(variant),
                capture_output=True,
                text=True,
            )
            idle = workspace._guardian._process.pid  # Stands in for a worker with no children.
            return variant.checkout.why_not_own(idle) or (done.stdout or done.stderr).strip()

        yield run
