"""A variant's grade: the worst of its scored sentences and of the checks on every output."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import asdict, replace

from bench._analysis.durations import StockDurations
from bench._analysis.grouping import VariantLog
from bench._api.output import Fidelity, Grade
from bench._record.events import Score
from bench._record.scenarios import COMPARED, NOVEL

_Judged = tuple[str, str, Fidelity]
"""With the scenario and the sentence."""


class FidelityFigures(Struct, frozen=True):
    """Each is the worst over the scored outputs."""

    grade: Grade | None = None
    correlation: float | None = None
    spectral_correlation: float | None = None
    gain_db: float | None = None
    length_ratio: float | None = None
    deviations: tuple[str, ...] = ()
    worst_sentence: str | None = None
    sentences: int = 0
    logit_correlation: float | None = None
    token_agreement: float | None = None
    distribution_distance: float | None = None
    """These three are for sampled models, under teacher forcing."""
    spectral_distance_db: float | None = None
    local_distance_db: float | None = None
    scored: int = 0
    """How many outputs the grade rests on. A sentence gives one in each scenario."""
    worst_scenario: str | None = None

    @property
    def where(self) -> str:
        """Names the path that has the fault, unless it is that of new sentences."""
        return "" if self.worst_scenario in (None, NOVEL) else f" on the {self.worst_scenario} path"


class FidelitySummary(FidelityFigures, frozen=True):
    noise: FidelityFigures | None = None
    """The reference against itself."""
    baseline: FidelityFigures | None = None
    """This variant against the baseline."""
    reason: str | None = None
    scenarios: tuple[str, ...] = ()
    """Those of which an output was scored."""


def summarize_fidelity(
    log: VariantLog, noise: Mapping[str, Fidelity], durations: StockDurations, why_none: str
) -> FidelitySummary:
    scored = [s for s in log.scores if s.against == "reference"]
    to_baseline = [_of(s) for s in log.scores if s.against == "baseline"]
    found = replace(
        _worst([*map(_of, scored), *_failed_checks(log, durations)]),
        sentences=len({score.sentence for score in scored}),
        scored=len(scored),
    )
    return FidelitySummary(
        **asdict(found),
        scenarios=tuple(name for name in COMPARED if any(s.scenario == name for s in scored)),
        noise=_worst((NOVEL, *item) for item in noise.items()) if noise and scored else None,
        baseline=_worst(to_baseline) if to_baseline else None,
        reason=None if scored else why_none,
    )


def _of(score: Score) -> _Judged:
    return score.scenario, score.sentence, score.fidelity


def _failed_checks(log: VariantLog, durations: StockDurations) -> Iterator[_Judged]:
    for sample in log.samples:
        share, least = durations.share(sample), durations.least_share(sample)
        if sample.flaw:
            yield sample.scenario, sample.sentence, Fidelity("broken", deviations=(sample.flaw,))
        elif share < least:
            yield (
                sample.scenario,
                sample.sentence,
                Fidelity("broken", deviations=(f"cut short to {share:.0%}",)),
            )
        elif share > 1 / least:
            yield (
                sample.scenario,
                sample.sentence,
                Fidelity("differs", deviations=(f"{share:.2f} times as long",)),
            )


def _worst(judged: Iterable[_Judged]) -> FidelityFigures:
    listed = list(judged)
    if not listed:
        return FidelityFigures()

    def extreme(name: str, badness: Callable[[float], float]) -> float | None:
        values = (fidelity.measures.get(name) for *_, fidelity in listed)
        return max((value for value in values if value is not None), key=badness, default=None)

    scenario, sentence, worst = max(listed, key=lambda item: item[2].severity)
    # A fault that new sentences have too is no one path's.
    is_everywhere = any(name == NOVEL and each.grade == worst.grade for name, _, each in listed)
    return FidelityFigures(
        grade=worst.grade,
        correlation=extreme("correlation", lambda r: -r),
        spectral_correlation=extreme("spectral_correlation", lambda r: -r),
        gain_db=extreme("gain_db", abs),
        length_ratio=extreme("length_ratio", lambda ratio: abs(ratio - 1)),
        deviations=worst.deviations,
        worst_sentence=sentence,
        sentences=len(listed),
        scored=len(listed),
        worst_scenario=NOVEL if is_everywhere else scenario,
        logit_correlation=extreme("logit_correlation", lambda r: -r),
        token_agreement=extreme("token_agreement", lambda share: -share),
        distribution_distance=extreme("distribution_distance", abs),
        spectral_distance_db=extreme("spectral_distance_db", abs),
        local_distance_db=extreme("local_distance_db", abs),
    )
