"""The run that should turn "not enough evidence" into a default."""

import math
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from bench._analysis.stats.ratio import Estimate
from bench._api.errors import InputError
from bench._decide.run_costs import RunCosts
from bench._digest.digest import Digest, VariantDigest
from bench._judge.choosing import Ratios, Recommendation
from bench._judge.traffic import Traffic
from bench._plan.choices import format_choice, parse_choices
from bench._plan.flags import command_words
from bench._record.scenarios import NOVEL, REVISIT, SEEN_SHAPE
from bench._record.settings import Choice, Settings
from bench.languages import ENGLISH, primary

UNKNOWN_OPTIONS = {"OPTIONS": "..."}

_USUAL_ROUNDS, _MOST_ROUNDS = 8, 40
_MOST_PROBE_MINUTES = 60
_SPELLED = ("config", "corpus", "model_options", "plugins")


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
    rounds = [_rounds_needed(pair, traffic.min_effect) for pair in pairs if pair]
    has_seen_shapes = any(SEEN_SHAPE in v.rounds[0] for v in like.measured if v.rounds)
    scenarios = [NOVEL]
    if traffic.repeat_rate:
        scenarios.append(REVISIT)
    if winner.unlinked and has_seen_shapes:
        scenarios.append(SEEN_SHAPE)
    # Whole minutes, with room for a slower machine and for the time between requests.
    minutes = min(math.ceil(1.5 * probe_s / 60), _MOST_PROBE_MINUTES)
    settings = Settings.of(
        model=like.model,
        model_options=like.model_options,
        backends=_choices(variants, by_revision=bool(revisions)),
        revisions=revisions,
        spellings={k: v for k, v in like.spellings.items() if k.partition(".")[0] in _SPELLED},
        corpus=None if like.corpus in ("", "-") else like.corpus,
        language=like.language if primary(like.language) != ENGLISH else None,
        processes=max([_USUAL_ROUNDS, *rounds]),
        scenarios=tuple(scenarios),
        shape_cache_s=60.0 * minutes or None,
    )
    return shlex.join(command_words(settings))


def _rounds_needed(found: Estimate, min_effect: float) -> int:
    """Fewer than four rounds say too little of the noise to plan from."""
    if found.degrees < 3 or found.verdict(min_effect) != "undecided":
        return _USUAL_ROUNDS
    needed = found.rounds_needed(min_effect)
    return min(needed or _MOST_ROUNDS, _MOST_ROUNDS)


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
        if by_label.setdefault(choice.label or format_choice(choice), choice) != choice:
            by_label[name] = replace(choice, label=name)
    return tuple(by_label.values())


def _choice_from_label(variant: VariantDigest) -> Choice:
    """Early comments do not say what was typed, but an item without a label is named by it."""
    with suppress(InputError):
        if (choice := parse_choices(variant.label)[0]).backend == variant.backend:
            return choice
    return Choice(variant.backend, variant.label, UNKNOWN_OPTIONS)
