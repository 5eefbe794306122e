"""The run that should turn "not enough evidence" into a default."""

import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from bench._analysis.stats.ratio import Estimate
from bench._api.errors import InputError
from bench._decide.run_costs import RunCosts
from bench._digest.digest import ENGINES, Digest, VariantDigest
from bench._judge.choosing import Ratios, Recommendation
from bench._judge.traffic import NOVEL_MEAN, START_MEAN, Traffic, mean_costs
from bench._plan.choices import format_choice, parse_choices
from bench._plan.flags import command_words
from bench._record.scenarios import NOVEL, REVISIT, SEEN_SHAPE
from bench._record.settings import HOW_TO_READ, NO_REFERENCE, Choice, Settings
from bench.languages import ENGLISH, primary

UNKNOWN_OPTIONS = {"OPTIONS": "..."}

_USUAL_ROUNDS, _MOST_ROUNDS = 8, 40
_MOST_PROBE_MINUTES = 60
_BUDGETS_MINUTES = (2, 5, 10, 20, 30, 60, 120, 240)
_ROUND_IN_STARTS, _FEWEST_SENTENCES = 4, 6
_MARGIN = 1.5
"""For a slower machine, the time between requests, and the wider intervals of early stopping."""
_SPELLED = ("config", "corpus", "model_options", "plugins", "reference", *HOW_TO_READ)


def contenders(winner: Recommendation, ratios: Ratios) -> list[str]:
    """Return the best few, and one of each set that no runs link to them."""
    chosen = list(winner.best)
    for name in winner.unlinked:
        if not set(chosen) & set(ratios.linked(name)):
            chosen.append(name)
    return chosen


def settling_command(
    winner: Recommendation,
    ratios: Ratios,
    runs: Sequence[RunCosts],
    traffic: Traffic,
    probe_s: float,
) -> str | None:
    """`probe_s` is the time that `--shape-cache` needs, or 0 if it has nothing to find out."""
    names = contenders(winner, ratios)
    if winner.default or len(names) < 2 or (winner.only_capacity_is_open and not probe_s):
        return None
    like = max((r.run for r in runs if names[0] in r.variants), key=lambda run: len(run.rounds))
    variants = {name: _typical(name, runs) for name in names}
    revisions = _revisions(list(variants.values()), like)
    if revisions and sum(bool(variant.commit) for variant in variants.values()) < 2:
        return None  # A run of two commits has no place for the rival.
    pairs = (ratios.ratio(name, names[0]) for name in names[1:])
    rounds = rounds_to_settle(filter(None, pairs), traffic.min_effect)
    has_seen_shapes = any(SEEN_SHAPE in v.rounds[0] for v in like.measured if v.rounds)
    scenarios = [NOVEL]
    if traffic.repeat_rate:
        scenarios.append(REVISIT)
    if winner.unlinked and has_seen_shapes:
        scenarios.append(SEEN_SHAPE)
    minutes = min(math.ceil(_MARGIN * probe_s / 60), _MOST_PROBE_MINUTES)
    spellings = {k: v for k, v in like.spellings.items() if k.partition(".")[0] in _SPELLED}
    if not minutes:  # A run that measures caches has a fixed number of rounds.
        spellings["budget_s"] = (budget_for(variants.values(), rounds),)
    are_engines = like.subject == ENGINES
    if are_engines:  # The few that are left must be timed and judged as they were among all.
        spellings["reference"] = (format_choice(NO_REFERENCE),)
    settings = Settings.of(
        implied=("model",) if are_engines and not like.model_options else (),
        model=like.model,
        model_options=like.model_options,
        backends=_choices(variants, by_revision=bool(revisions)),
        revisions=revisions,
        spellings=spellings,
        corpus=None if like.corpus in ("", "-") else like.corpus,
        language=like.language if primary(like.language) != ENGLISH else None,
        processes=rounds if minutes else None,
        scenarios=tuple(scenarios),
        shape_cache_s=60.0 * minutes or None,
    )
    return shlex.join(command_words(settings))


def rounds_to_settle(ratios: Iterable[Estimate], min_effect: float) -> int:
    """Fewer than four rounds say too little of the noise to plan from."""
    known = (r for r in ratios if r.degrees >= 3 and r.verdict(min_effect) == "undecided")
    needed = (min(r.rounds_needed(min_effect) or _MOST_ROUNDS, _MOST_ROUNDS) for r in known)
    return max([_USUAL_ROUNDS, *needed])


def budget_for(variants: Iterable[VariantDigest], rounds: int) -> str:
    """Return a `--budget` in which these variants would get so many rounds."""
    start_ms, sentence_ms = 0.0, 0.0
    for means in (mean_costs(variant.rounds)[0] for variant in variants if variant.rounds):
        start_ms, sentence_ms = start_ms + means[START_MEAN], sentence_ms + means[NOVEL_MEAN]
    round_ms = max(_ROUND_IN_STARTS * start_ms, start_ms + _FEWEST_SENTENCES * sentence_ms)
    minutes = _MARGIN * rounds * round_ms / 60_000
    return f"{next((each for each in _BUDGETS_MINUTES if each >= minutes), _BUDGETS_MINUTES[-1])}m"


def _typical(name: str, runs: Sequence[RunCosts]) -> VariantDigest:
    variants = (run.variants[name] for run in runs if name in run.variants)
    return max(variants, key=lambda variant: (variant.choice is not None, variant.label == name))


def _revisions(variants: Sequence[VariantDigest], like: Digest) -> tuple[str, ...]:
    """A run takes two commits: those of the best backends, with the old side still the old."""
    if not variants[0].commit:
        return ()
    own = [variant.commit for variant in like.variants]
    best = list(dict.fromkeys(variant.commit for variant in variants if variant.commit))
    pair = best[:2] if best[1:] else own[:2]
    pair.sort(key=lambda commit: commit != own[0])
    return tuple("." if "+" in commit else commit[:12] for commit in pair)


def _choices(variants: Mapping[str, VariantDigest], *, by_revision: bool) -> tuple[Choice, ...]:
    by_label: dict[str, Choice] = {}
    for name, variant in variants.items():
        if by_revision and not variant.commit:
            continue  # It runs none of the user's code, so --revisions would refuse it.
        choice = variant.choice or _choice_from_label(variant)
        if variant.is_apart and (model := variant.identity.get("model")):
            choice = replace(choice, options={"model": model} | choice.options)
        if by_label.setdefault(choice.label or format_choice(choice), choice) != choice:
            by_label[name] = replace(choice, label=name)
    return tuple(by_label.values())


def _choice_from_label(variant: VariantDigest) -> Choice:
    """Early comments do not say what was typed, but an item without a label is named by it."""
    with suppress(InputError):
        if (choice := parse_choices(variant.label)[0]).backend == variant.backend:
            return choice
    return Choice(variant.backend, variant.label, UNKNOWN_OPTIONS)
