"""How the stages of a shape-stable model fit together. It is plain data, so exports carry it too.

Steps read and write named values. Four names are fixed:

    input_ids   int64 [1, tokens], from the request
    durations   int64 [1, tokens], how many frames each token lasts, from the token stages
    noise       float32, standard normal, drawn by the host
    audio       float32 [1, samples], from the frame stages

Every value but the constants runs along its second axis, whose size is a multiple of the number
of tokens or frames, plus a few.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """`output = module(*inputs, length)`, with no host synchronisation or data-dependent shape.

    `length` is None, or int64 [1]: how many of the tokens or frames are not padding. Padding is
    finite but otherwise arbitrary, and must not affect the rest of the output.
    """

    module: str
    inputs: tuple[str, ...]
    output: str
    is_recurrent: bool = False
    """A bidirectional LSTM, which compilers are spared. For runtimes that have none, the module's
    `stepwise()` returns two: `project(x)` gives [1, length, 2 * gates], and
    `cell(gates, output, memory)` the next output and memory, with a row for each direction."""


@dataclass(frozen=True)
class Stage:
    name: str
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Flow:
    """The host runs the token stages, repeats `expanded` by `durations`, and runs the rest."""

    token_stages: tuple[Stage, ...]
    frame_stages: tuple[Stage, ...]
    constants: tuple[str, ...]
    """The request's other inputs, whose shapes never change."""
    expanded: tuple[str, ...]
    noise_per_frame: tuple[int, int]
    """The rows that each frame adds to `noise`, and their width."""
    token_buckets: tuple[int, ...]
    """Lengths to pad to, rising. The last is the most that the model takes."""
    frame_buckets: tuple[int, ...]
    """Likewise. Longer speech is padded to a multiple of the last."""
    samples_per_frame: int
    sample_rate: int

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (*self.token_stages, *self.frame_stages)

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for stage in self.stages for step in stage.steps)

    def inputs_of(self, stage: Stage) -> tuple[str, ...]:
        return _read_before_written(stage.steps)

    def outputs_of(self, stage: Stage) -> tuple[str, ...]:
        later = self.stages[self.stages.index(stage) + 1 :]
        wanted = _read_before_written(tuple(step for stage in later for step in stage.steps))
        written = dict.fromkeys(step.output for step in stage.steps)
        return tuple(name for name in written if name in (*wanted, "durations", "audio"))


def _read_before_written(steps: tuple[Step, ...]) -> tuple[str, ...]:
    read: list[str] = []
    written = set()
    for step in steps:
        read += (name for name in step.inputs if name not in written)
        written.add(step.output)
    return tuple(dict.fromkeys(read))
