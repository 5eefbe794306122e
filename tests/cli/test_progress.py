"""What a run says while it works."""

import io

from rich.console import Console
from rich.live import Live

from bench._cli.progress import _Display
from bench._runner.observer import Observer, Progress
from bench._runner.run import run
from simulator import _registry


class Listening(Observer):
    def __init__(self, simulation):
        self.simulation, self.steps, self.timed_under = simulation, [], []

    def progress(self, activity, progress):
        self.steps.append((self.simulation.now, activity, progress))

    def timed(self, label, scenario, ms):
        self.timed_under.append((label, self.steps[-1][1]))


def heard(simulation, line):
    run(simulation._settings(line), simulation.out, _registry(), observer := Listening(simulation))
    return observer


def test_it_names_the_backend_that_is_working_and_the_grading(simulation):
    observer = heard(simulation, "run --backends a=planted,slow=planted[shape_ms=20000] --quick")
    assert all(activity.startswith(f"{label}: ") for label, activity in observer.timed_under)
    assert "grading the audio" in {activity for _, activity, _ in observer.steps}


def test_the_time_left_of_a_counted_run_is_about_right(simulation):
    backends = "a=planted[ms=900,load_s=4],slow=planted[shape_ms=5000,load_s=9]"
    observer = heard(simulation, f"run --backends {backends} --processes 4 --sentences 3")
    errors = [
        progress.seconds_left - (simulation.now - now)
        for now, _, progress in observer.steps
        if progress.seconds_left is not None
    ]
    assert errors
    assert max(map(abs, errors)) < 0.15 * simulation.now


def test_a_run_that_may_stop_early_promises_only_a_limit(simulation):
    observer = heard(simulation, "run --backends a=planted,b=planted[ms=101] --budget 60")
    promises = [(now, p) for now, _, p in observer.steps if p.seconds_left is not None]
    assert promises
    assert all(p.may_end_sooner and now + p.seconds_left >= simulation.now for now, p in promises)


def test_a_terminal_shows_the_table_as_it_fills():
    console = Console(file=io.StringIO(), width=80, markup=False)
    display = _Display(live := Live(console=console, auto_refresh=False))
    display.timing(["cpu[shapes=exact]", "onnx"], "random")
    for scenario, ms in (("first", 9000), ("novel", 100), ("novel", 300), ("repeat", 50)):
        display.timed("cpu[shapes=exact]", scenario, ms)
    display.progress("onnx: loading", Progress(0.5, 75, may_end_sooner=True))
    console.print(live.renderable)
    heading, first, second, line = (
        " ".join(row.split()) for row in console.file.getvalue().splitlines()
    )
    assert heading == "so far (random weights) sentences new repeated"
    assert (first, second) == ("cpu[shapes=exact] 2 200 ms 50.0 ms", "onnx 0")
    assert line.endswith("at most 1:15 left onnx: loading")
