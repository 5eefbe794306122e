"""What a run's reader should do about its finding."""

from bench._decide.decision import decide
from bench._decide.next_run import budget_for, rounds_to_settle
from bench._judge.judgement import Comparison
from bench._record.scenarios import NOVEL
from bench._report.blocks import Block, Code, Paragraph
from bench._report.documents.engines import contenders, how_to_choose
from bench._report.documents.finding import unlike_voices
from bench._report.summary import Summary

_MOST_RIVALS = 2
_SEE_COMMAND = "This command should decide it."


def advice_blocks(summary: Summary) -> list[Block]:
    text = advice(summary)
    command = _next_command(summary) if _SEE_COMMAND in text else None
    return [*([Paragraph(text)] if text else []), *([Code(command)] if command else [])]


def advice(summary: Summary) -> str:
    presentation = summary.settings.workload.presentation()
    if not summary.settings.workload.compares_variants and (own := presentation.advice(summary)):
        return own
    if summary.baseline is None:
        return _on_missing(summary)
    if summary.is_spoilt_by_a_cache:
        return _on_caches(summary)
    if not summary.settings.workload.compares_variants:
        return ""
    judgement = summary.judgement
    for label, backend in summary.backends.items():
        if backend.variant.baseline and (backend.status != "ok" or label in judgement.barred):
            return f"Find out what is wrong with `{label}` before you merge it."
    if not summary.comparisons and len(summary.backends) > 1:
        return _on_missing(summary)
    if not summary.comparisons:
        return "To compare it with something, list a second backend in --backends."
    if contenders(summary):
        return how_to_choose(summary)
    if unlike_voices(summary) and not judgement.best_rivals:
        return f"{how_to_choose(summary)} If they are meant to differ, add `--reference none`."
    said = [_on(novel, summary) for novel in judgement.best_rivals[:_MOST_RIVALS]]
    if judgement.heard_otherwise and not summary.settings.revisions:
        heard = {name for label in judgement.heard_otherwise for name in judgement.heard(label)}
        flags = " or ".join(f"`bench decide --by {name}`" for name in sorted(heard))
        said.append(f"To choose by what a listener hears, use {flags}.")
    if not said and summary.baseline not in judgement.barred:
        return f"Keep `{summary.baseline}`."
    return " ".join(said) or "Every backend has a fault, so choose none until it is explained."


def _on(novel: Comparison, summary: Summary) -> str:
    label, judgement = novel.backend, summary.judgement
    repeat = judgement.otherwise_on_repeats(label)
    is_reversed = repeat and novel.mean_verdict != "undecided"
    if novel.baseline in judgement.barred:
        best = judgement.recommendations[novel.baseline].default
        instead = f" Use `{best}`." if best and not summary.settings.revisions else ""
        return f"`{novel.baseline}` has a fault, so do not choose it for its speed.{instead}"
    verdicts = (novel.mean_verdict, repeat and repeat.mean_verdict)
    is_slower = "slower" in verdicts or judgement.trips_gate_by(label)
    if summary.backends[label].variant.baseline and is_slower:
        return "Unless the slowdown is intended, look for its cause before you merge."
    if label in summary.crossovers or (is_reversed and not judgement.fades_between_repeats(label)):
        return "The better choice depends on your traffic. `bench decide` weighs that for you."
    fades = " The result on repeats holds only when a sentence is repeated at once."
    return _by_new_sentences(novel, summary) + fades * bool(is_reversed)


def _by_new_sentences(novel: Comparison, summary: Summary) -> str:
    baseline, judgement = novel.baseline, summary.judgement
    chosen, gate = judgement.recommendations[baseline], judgement.gate
    if novel.mean_verdict == "undecided":
        if gate and judgement.slower is not None and not (gate.tripped or gate.undecided):
            if not gate.warnings:
                return "Its requests are shown to be no slower than --fail-slower allows."
            passes = "The gate passes, since twice its limit is ruled out. The limit itself is not."
            return f"{passes} {_longer_run(novel, summary)}"
        return f"This run cannot tell them apart. {_longer_run(novel, summary)}"
    if summary.backends[novel.backend].variant.baseline:
        if gate and gate.undecided:
            return f"The gate cannot tell yet. {_longer_run(novel, summary)}"
        return "Its speed gives no reason not to merge it."
    if baseline in chosen.best and chosen.default is None:
        return f"No rival is shown to be faster than `{baseline}`. {_longer_run(novel, summary)}"
    if baseline in chosen.best:
        is_open = chosen.default != baseline or novel.mean_verdict == "same"
        return f"Speed gives no reason to leave `{baseline}`." if is_open else f"Keep `{baseline}`."
    label = chosen.default or novel.backend
    conditions = {
        "close": ", if the small change in its audio is acceptable",
        None: ", once you have checked its audio",
    }
    condition = conditions.get(summary.backends[label].fidelity.grade, "")
    if "slower" in judgement.heard(label).values():
        condition += f"{' and' if condition else ','} if nobody listens while it speaks"
    if (judgement.repaid_after(label) or 0) > 1:
        condition += ". It starts more slowly, so this is for a process that keeps running"
    return f"Prefer `{label}` to `{baseline}`{condition}."


def _longer_run(novel: Comparison, summary: Summary) -> str:
    run = summary.judgement.run
    if run.ran_out_of_text:
        return "It has used all of its text, so run it again with a larger --corpus."
    if _next_command(summary):
        return _SEE_COMMAND
    pair = summary.judgement.pairs[novel.backend]
    known = [pair.estimate(NOVEL)] if pair.time(NOVEL) else []  # Its only round may be unfinished.
    rounds = rounds_to_settle(known, pair.min_effect)
    budget = budget_for((pair.old, pair.new), rounds)
    counts = "" if run.has_long_rounds else ", and no --processes or --sentences"
    return f"Run it again with `--budget {budget}`{counts}."


def _next_command(summary: Summary) -> str | None:
    """Return that of `bench decide`, unless it would lack a gate or a value that is hidden."""
    judgement = summary.judgement
    groups = () if judgement.gate else decide([judgement.run], judgement.traffic).groups
    return next((g.command for g in groups if g.command and "<" not in g.command), None)


def _on_caches(summary: Summary) -> str:
    if not any(
        b.course.cached_answers and b.course.cached_answers.shared_with
        for b in summary.backends.values()
    ):
        return "Empty that cache or turn it off, and run again."
    own = ": the variable BENCH_REVISION tells the two apart" * bool(summary.settings.revisions)
    return f"They share that cache. Turn it off, or give each its own{own}."


def _on_missing(summary: Summary) -> str:
    # The doctor knows this machine's runtimes, and nothing of a user's server or program.
    lacks = any(
        b.status == "unavailable" and not b.variant.takes_text for b in summary.backends.values()
    )
    return "The notes say why." + " `bench doctor` shows what this machine can run." * lacks
