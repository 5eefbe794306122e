"""How many frames the stock model speaks for. Those of the built-in corpora are shipped."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from bench import Cache
from bench_kokoro.config import token_ids
from bench_kokoro.weights import Checkpoint

SHIPPED = Path(__file__).with_name("lengths.json")
_DECIDING_DURATIONS = (
    "bert.embeddings.",
    "bert.encoder",
    "bert_encoder.",
    "predictor.text_encoder.",
    "predictor.lstm.",
    "predictor.duration_proj.",
)


class Lengths:
    def __init__(self, checkpoint: Checkpoint, cache: Cache) -> None:
        self._checkpoint, self._cache = checkpoint, cache

    def frames(self, inputs: Sequence[Any]) -> list[int]:
        shipped = json.loads(SHIPPED.read_bytes())
        known = [shipped["frames"].get(input_key(each)) for each in inputs]
        if None not in known and shipped["weights"] == self.weights_key:
            return known

        def write(target: Path) -> None:
            target.write_text(json.dumps(self.predicted(inputs)))

        key = [self._checkpoint.sha256, inputs]
        entry = self._cache.obtain("kokoro/frames/batch.json", key, write)
        return list(json.loads(entry.path.read_bytes()))

    def predicted(self, inputs: Sequence[Any]) -> list[int]:
        from bench_kokoro.stock import frame_count

        return [frame_count(self._stock, token_ids(i["phonemes"]), i["style"]) for i in inputs]

    @cached_property
    def weights_key(self) -> str:
        """A hash of the tensors that decide durations, whichever file they came from."""

        def write(target: Path) -> None:
            import torch

            state = torch.load(self._checkpoint.path, weights_only=True, mmap=True)
            digest = hashlib.sha256()
            for name in sorted(name for name in state if name.startswith(_DECIDING_DURATIONS)):
                digest.update(state[name].contiguous().numpy().tobytes())
            target.write_text(digest.hexdigest())

        entry = self._cache.obtain("kokoro/frames/weights.txt", self._checkpoint.sha256, write)
        return entry.path.read_text()

    @cached_property
    def _stock(self) -> Any:
        from bench_kokoro import stock

        return stock.load(self._checkpoint.path)


def input_key(model_input: Any) -> str:
    return hashlib.sha256(json.dumps(model_input, sort_keys=True).encode()).hexdigest()[:12]
