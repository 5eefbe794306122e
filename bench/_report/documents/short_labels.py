"""Shortens labels that are mostly an address or a path. The JSON keeps them whole."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bench._plan.choices import format_options
from bench._report.blocks import Block, Folded, Notes, Paragraph, Table
from bench._report.summary import Summary

_LONGEST = 24
_LONGEST_WITH_SETTINGS, _LONGEST_SETTING = 48, 10
"""Brief values, as in `function[steps=8,fuse=true]`, say more than a number in their place."""


def short_labels(summary: Summary) -> dict[str, str]:
    variants = {label: backend.variant for label, backend in summary.backends.items()}
    long = {
        label: variant
        for label, variant in variants.items()
        if variant.takes_text and len(label) > _LONGEST and label.startswith(f"{variant.backend}[")
    }
    found: dict[str, str] = {}
    for label, variant in long.items():
        peers = [v for v in variants.values() if v.backend == variant.backend]
        own = {
            k: v for k, v in variant.options.items() if any(p.options.get(k) != v for p in peers)
        }
        short = variant.backend + (f"[{format_options(own)}]" if own else "")
        is_brief = all(len(value) <= _LONGEST_SETTING for value in own.values())
        longest = _LONGEST_WITH_SETTINGS if is_brief else _LONGEST
        if len(short) > longest or (len(peers) > 1 and not own):
            short = f"{variant.backend}-{next(n for n, p in enumerate(peers, 1) if p is variant)}"
        if short not in (*summary.backends, *found.values()):
            found[label] = short
    return found


def key_to(labels: dict[str, str]) -> list[str]:
    return [f"`{short}` stands for `{label}`." for label, short in labels.items()]


def shortened(blocks: Sequence[Block], labels: dict[str, str]) -> list[Block]:
    if not labels:
        return list(blocks)
    pattern = re.compile("|".join(map(re.escape, sorted(labels, key=len, reverse=True))))

    def text(whole: str) -> str:
        return pattern.sub(lambda found: labels[found[0]], whole)

    def block(whole: Block) -> Block:
        match whole:
            case Paragraph():
                return replace(whole, text=text(whole.text))
            case Table():
                rows = [list(map(text, row)) for row in whole.rows]
                return replace(whole, caption=text(whole.caption), rows=rows)
            case Notes():
                return Notes(list(map(text, whole.items)))
            case Folded():
                return replace(whole, blocks=shortened(whole.blocks, labels))
        return whole

    return list(map(block, blocks))
