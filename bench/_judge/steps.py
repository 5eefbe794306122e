"""Which changes along a chain of commits count as steps."""

from typing import NamedTuple

from msgspec.structs import replace

from bench._analysis.stats.error_rate import among
from bench._digest.digest import Digest
from bench._judge.changes import backend_change
from bench._judge.gates import regressions
from bench._judge.judgement import Judgement
from bench._record.scenarios import AUDIBLE, NOVEL

MEMORY = "host memory"
MEASURES = (NOVEL, AUDIBLE, MEMORY)


class Steps(NamedTuple):
    measures: list[str]
    regressions: list[str]


def steps_in(run: Digest, label: str, links: int) -> Steps:
    """Each of the chain's links is a chance of a false step, so they share the 5%."""
    variants = tuple(variant.at(among(variant.alpha, links)) for variant in run.variants)
    strict = Judgement(replace(run, variants=variants))
    change = backend_change(label, strict.pairs[label])
    judged = {MEMORY, *(time.scenario for time in change.times)}
    found = (strict.comparisons.get((label, measure)) for measure in MEASURES if measure in judged)
    return Steps(
        [
            each.scenario
            for each in found
            if each and each.mean_verdict not in ("same", "undecided")
        ],
        [text.replace(f"`{label}`", "it") for text in regressions(change)],
    )
