from bench import ScorerSpec, hookimpl


@hookimpl
def bench_scorers() -> list[ScorerSpec]:
    return [
        ScorerSpec(
            name="whisper",
            summary="the word error rate, with --transcribe",
            scorer="bench_transcribe.whisper:Whisper",
            measures=(),
            default=False,
            default_model="openai/whisper-base",
        )
    ]
