from bench import BackendSpec, CorpusSpec, ModelSpec, Option, Sentence, hookimpl

_FORM = "tone"
_TONES = 20_000


@hookimpl
def bench_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="tone",
            summary="synthetic melodies, for calibration",
            model="bench_tone.model:Tone",
            forms={_FORM: "bench_tone.model:ToneForm"},
            corpus="tones",
            quick_corpus="tones",
            search_limit=_TONES,
        )
    ]


@hookimpl
def bench_backends() -> list[BackendSpec]:
    return [
        BackendSpec(
            name="synthetic",
            summary="plants known costs and faults",
            form=_FORM,
            engine="bench_tone.engine:SyntheticEngine",
            options=(
                Option("ms", float, 5.0, "the cost of each request", minimum=0),
                Option(
                    "shape_ms", float, 0.0, "extra, when a process first meets a shape", minimum=0
                ),
                Option(
                    "stall_every", int, None, "one in so many takes 30 times as long", minimum=1
                ),
                Option("busy", bool, False, "do fixed CPU work in place of sleeping"),
                Option("spike_mb", int, 0, "MiB touched and freed within each request", minimum=0),
                Option("leak_kb", int, 0, "KiB that each request never gives back", minimum=0),
                Option("leak_every", int, None, "leak only once in so many requests", minimum=1),
                Option("cache_kb", int, 0, "KiB kept for each shape in the cache", minimum=0),
                Option("cache_shapes", int, 100, "how many shapes the cache holds", minimum=1),
                Option("idle_spin", bool, False, "keep a core busy between requests"),
                Option("gain", float, 1.0, "multiplies the audio"),
                Option(
                    "wrong",
                    str,
                    None,
                    "for a text or a shape that it has met, play noise or that shape's first audio",
                    choices=("text", "shape"),
                ),
                Option("fail", str, None, "how to fail", choices=("crash", "hang", "flood")),
                Option("fail_after", int, 0, "requests that succeed before it fails", minimum=0),
            ),
            default=True,
            reference=True,
        )
    ]


@hookimpl
def bench_corpora() -> list[CorpusSpec]:
    def tones() -> list[Sentence]:
        return [Sentence(f"Tone {number}.") for number in range(_TONES)]

    return [CorpusSpec("tones", "numbered labels for the tone model", tones)]


@hookimpl(optionalhook=True)
def bench_planted_work() -> tuple[str, str]:
    return "synthetic", "bench_tone.costs:work"
