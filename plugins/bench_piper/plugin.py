import re
from pathlib import Path

from bench import InputError, ModelSpec, Option, Options, hookimpl
from bench.forms import ONNX_FILE
from bench.languages import primary, tag

_VOICE = "a name in rhasspy/piper-voices, or an .onnx file with its .onnx.json"


def _voice_language(options: Options, asked: str | None) -> str | None:
    """A voice's name begins with its locale."""
    locale = re.match(r"[a-z]{2,3}_[A-Z]{2}(?=-)", Path(options["voice"]).name)
    if locale and asked and primary(asked) != primary(tag(locale[0])):
        raise InputError(
            f"That Piper voice speaks only `{tag(locale[0])}`.", f"Give a --voice for `{asked}`."
        )
    return tag(locale[0]) if locale else None


@hookimpl
def bench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="piper",
            summary="a Piper voice (VITS), with its sampling noise off",
            model="bench_piper.model:Piper",
            forms={ONNX_FILE: "bench_piper.form:OnnxPiper"},
            options=(Option("voice", Path, "en_US-ljspeech-medium", _VOICE, executes=False),),
            voice_language=_voice_language,
            packages=("piper-tts",),
            search_limit=100,  # To learn a sentence's length, Piper must speak it.
        )
    ]
