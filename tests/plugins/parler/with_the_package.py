"""Runs in Parler's environment: `python with_the_package.py TASK FOLDER` prints JSON."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from parler_tts import ParlerTTSForConditionalGeneration
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, GenerationConfig, PreTrainedTokenizerFast

from bench import Cache, EngineContext, ModelContext, Sentence
from bench_parler import plugin, untrained
from bench_parler.form import ParlerDecoder
from bench_parler.model import Parler
from bench_torch.decoder import DecoderEngine

TEXT, STEPS, END = "The ferry leaves at nine.", 40, 1024
(SPEC,) = plugin.bench_models()
DEFAULTS = {option.name: option.default for option in (*SPEC.options, *SPEC.variant_options)}


def publish(folder):
    """Write a small model as mini v1 was written, by transformers 4.40."""
    torch.manual_seed(0)
    model = ParlerTTSForConditionalGeneration(untrained.config("small"))
    model.generation_config = GenerationConfig(
        decoder_start_token_id=END + 1, bos_token_id=END + 1, pad_token_id=END, eos_token_id=END
    )
    model.save_pretrained(folder)
    tensors = load_file(folder / "model.safetensors")
    for new, old in (("original0", "weight_g"), ("original1", "weight_v")):
        tensors = {k.replace(f"parametrizations.weight.{new}", old): v for k, v in tensors.items()}
    (folder / "model.safetensors").unlink()
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    config = json.loads((folder / "config.json").read_text())
    config["audio_encoder"]["model_type"], config["transformers_version"] = "dac", "4.40.2"
    (folder / "config.json").write_text(json.dumps(config))
    shutil.copy(hf_hub_download("google/flan-t5-small", "tokenizer.json"), folder)


def ours(folder, steps=STEPS, eos=False, **variant):
    options = DEFAULTS | {"weights": str(folder), "steps": steps, "eos": eos}
    model = Parler(ModelContext(options, Cache(folder / "cache"), print))
    engine = DecoderEngine(EngineContext({"device": "cpu", "dtype": "fp32"}, 1))
    form = ParlerDecoder(model.provide("", DEFAULTS | variant))
    engine.load(form)
    return engine, form, model.prepare(Sentence(TEXT)).input


class Tokens(list):
    def put(self, value):
        self.append(value.reshape(-1, 1))

    def end(self):
        pass


def compare(folder):
    """Force what the package's `generate` drew, and measure how far each variant strays."""
    stock = ParlerTTSForConditionalGeneration.from_pretrained(folder)
    tokenizer, drawn = AutoTokenizer.from_pretrained("google/flan-t5-small"), Tokens()
    assert isinstance(tokenizer, PreTrainedTokenizerFast)
    prompt, voice = (tokenizer(t, return_tensors="pt") for t in (TEXT, DEFAULTS["description"]))
    made = stock.generate(
        input_ids=voice.input_ids,
        prompt_input_ids=prompt.input_ids,
        prompt_attention_mask=prompt.attention_mask,
        max_new_tokens=STEPS,
        do_sample=True,
        suppress_tokens=list(range(END, END + 64)),
        streamer=drawn,
        return_dict_in_generate=True,
        output_logits=True,
    )
    start = torch.full((9, 1), END + 1)
    _, delays = stock.decoder.build_delay_pattern_mask(start, END + 1, END, STEPS + 1)
    tokens = stock.decoder.apply_delay_pattern_mask(torch.cat(drawn, 1), delays).T[1:]
    logits, audio = torch.stack(made.logits).numpy(), made.sequences[0].numpy()

    found = {}
    for name, variant in {
        "fixed": {},
        "growing mask": {"mask": "growing"},
        "growing cache": {"cache": "growing"},
        "eager": {"attention": "eager"},
        "streamed": {"stream": 20},
    }.items():
        engine, form, request = ours(folder, **variant)
        own = engine.follow(request | {"prompt": request["prompt"][::-1][:-2]}, None).steps.tokens
        got = engine.follow(request, tokens.tolist())
        found[name] = {
            "logit_error": float(abs(got.steps.logits - logits).max() / abs(logits).max()),
            "audio_r": float(np.corrcoef(got.values, audio)[0, 1]),
            "has_the_delays": bool((np.where(own < END, -1, own) == delays.T[1:].numpy()).all()),
            "shapes": engine.counts()["step_shapes"],
            "settings": form.settings(),
        }
    return found


def end(folder):
    """Make the end token far the likeliest, and return each step's count of ended codebooks."""
    engine, form, request = ours(folder, steps=100, eos=True)
    for head in form.module.decoder.lm_heads:
        head.register_forward_hook(lambda _, __, out: out.index_fill(-1, torch.tensor(END), 99))
    output = engine.follow(request, None)
    return {"ended": (output.steps.tokens == END).sum(1).tolist(), "samples": len(output.values)}


if __name__ == "__main__":
    task = {"publish": publish, "compare": compare, "end": end}[sys.argv[1]]
    print(json.dumps(task(Path(sys.argv[2]))))
