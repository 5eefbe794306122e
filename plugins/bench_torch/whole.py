"""A model's stages as one module, with the host's part inside it, for exporting as one graph."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bench.forms import Stage, StagesForm


class _Whole(nn.Module):
    def __init__(self, form: StagesForm) -> None:
        super().__init__()
        self.flow = form.flow
        self.steps = nn.ModuleDict(dict(form.modules()))
        self.eval()

    def _run(
        self, stages: Sequence[Stage], values: dict[str, Tensor], length: Tensor | None
    ) -> None:
        for step in (step for stage in stages for step in stage.steps):
            values[step.output] = self.steps[step.module](*(values[n] for n in step.inputs), length)

    def _expand(self, values: dict[str, Tensor], ends: Tensor, frames: Tensor) -> None:
        """`ends` has the frame after each token's last, and `frames` counts up from zero."""
        sources = (frames[:, None] >= ends[None, :-1]).long().sum(1)
        values.update({name: values[name].index_select(1, sources) for name in self.flow.expanded})


class DynamicModel(_Whole):
    """Its shapes follow its data, and it draws its own noise."""

    def forward(self, input_ids: Tensor, *constants: Tensor) -> Tensor:
        values = dict(zip(self.flow.constants, constants, strict=True), input_ids=input_ids)
        self._run(self.flow.token_stages, values, None)
        ends = values["durations"][0].cumsum(0)
        frames = torch.arange(ends[-1])  # type: ignore[call-overload]
        self._expand(values, ends, frames)
        rows, width = self.flow.noise_per_frame
        values["noise"] = torch.randn(1, rows * frames.shape[0], width)
        self._run(self.flow.frame_stages, values, None)
        return values["audio"]


class PaddedModel(_Whole):
    """Its shapes are fixed. It returns padded audio, and how many of its frames are speech."""

    def __init__(self, form: StagesForm, frames: int) -> None:
        super().__init__(form)
        self.frames = frames

    def forward(
        self, input_ids: Tensor, tokens: Tensor, noise: Tensor, *constants: Tensor
    ) -> tuple[Tensor, Tensor]:
        values = dict(zip(self.flow.constants, constants, strict=True))
        values |= {"input_ids": input_ids, "noise": noise}
        self._run(self.flow.token_stages, values, tokens)
        ends = values["durations"][0].cumsum(0)
        spoken = ends.index_select(0, tokens - 1)
        self._expand(values, ends, torch.arange(self.frames))
        self._run(self.flow.frame_stages, values, spoken.clamp(max=self.frames))
        return values["audio"], spoken
