"""One request: nine codebooks, each a step behind the last, and the audio that they make."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import torch
from parler_tts import ParlerTTSStreamer
from torch import Tensor

from bench import Output
from bench_parler.limits import LEAST_STEPS

_TOP_K = 50  # What `generate` uses when a checkpoint does not say.
_NEVER = 1 << 30


class Decoder(Protocol):
    """What a generation needs of the form that began it."""

    module: Any
    chunk_steps: int

    def prefill(self, description: Tensor, prompt: Tensor, codes: Tensor) -> Tensor: ...

    def mask(self, used: int) -> Tensor: ...


class ParlerGeneration:
    def __init__(self, form: Decoder, model_input: Any) -> None:
        model = form.module
        self._form, self._input, self._device = form, model_input, model.device
        self._config = config = model.decoder.config
        self._codes = model.audio_encoder.config.codebook_size
        self._rate = model.audio_encoder.config.sampling_rate
        self._steps = 0
        self._last: Sequence[int] = [config.bos_token_id] * config.num_codebooks
        self._position = torch.tensor([len(model_input["prompt"])], device=self._device)
        # It decodes all the steps so far again for each chunk, as it does for its users.
        self._streamer = ParlerTTSStreamer(model, play_steps=form.chunk_steps or _NEVER)
        self._streamer.put(torch.tensor(self._last)[:, None])

    @property
    def is_complete(self) -> bool:
        return self._steps >= self._input["steps"] or set(self._last) == {self._config.eos_token_id}

    def prefill(self) -> Tensor:
        description, prompt = (
            torch.tensor([self._input[name]], device=self._device)
            for name in ("description", "prompt")
        )
        return self._form.prefill(description, prompt, self._last_codes())

    def draw(self, logits: Tensor) -> list[int]:
        end = self._config.eos_token_id
        ended = self._last.count(end)
        scores = logits[:, : self._codes + 1].float()
        # Codebooks end in turn, so only the first that is still going may.
        may_end = self._input["eos"] and self._steps >= LEAST_STEPS
        barred = torch.zeros_like(scores)
        barred[ended + may_end :, end] = -torch.inf
        best, codes = (scores + barred).topk(_TOP_K)
        drawn = codes.gather(1, best.softmax(1).multinomial(1))[:, 0].tolist()
        return [end if book < ended else self._delayed(book, c) for book, c in enumerate(drawn)]

    def accept(self, tokens: Sequence[int]) -> Iterator[Output]:
        self._last, self._steps, self._position = tokens, self._steps + 1, self._position + 1
        self._streamer.put(torch.tensor(tokens))
        return self._chunks()

    def step_inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        used = len(self._input["prompt"]) + self._steps + 1
        return self._last_codes(), self._position, self._form.mask(used)

    def finish(self) -> Iterator[Output]:
        self._streamer.end()
        return self._chunks()

    def _delayed(self, codebook: int, code: int) -> int:
        """A codebook starts as many steps late as its number, and ends as many late too."""
        if self._steps < codebook:
            return int(self._config.bos_token_id)
        is_over = self._steps >= self._input["steps"] - (self._config.num_codebooks - 1 - codebook)
        return int(self._config.pad_token_id) if is_over else code

    def _last_codes(self) -> Tensor:
        return torch.tensor(self._last, device=self._device)[:, None]

    def _chunks(self) -> Iterator[Output]:
        waiting = self._streamer.audio_queue
        while not waiting.empty():
            if (audio := waiting.get()) is not None and audio.size:
                yield Output(audio, self._rate)
