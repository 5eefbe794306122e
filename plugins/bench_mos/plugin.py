from bench import Measure, ScorerSpec, hookimpl


@hookimpl
def bench_scorers() -> list[ScorerSpec]:
    return [
        ScorerSpec(
            name="mos",
            summary="listeners' mean opinion score from 1 to 5, as Distill-MOS predicts it",
            scorer="bench_mos.distill:DistillMos",
            measures=(Measure("mos", "predicted MOS", better="higher", tolerance=0.2),),
            default=False,
            languages=("en",),
        )
    ]
