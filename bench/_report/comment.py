"""The pull-request comment: a run's report and its data, always small enough for GitHub."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench._digest.comment_data import encode_digest
from bench._digest.digest import Digest
from bench._digest.shrinking import coarsened, with_few_sounds
from bench._report.blocks import Banner, Block, Code, Folded, Notes, Paragraph, Table
from bench._report.documents.run import comment_document
from bench._report.formats import markdown
from bench._report.summary import Summary

LIMIT = 65_000  # GitHub's is 65,536 characters. Bytes are counted here, which is never fewer.
_DATA_LIMIT = 40_000
_SOUNDS_OF_EACH, _SOUNDS = 9, 64


def render_comment(summary: Summary) -> str:
    blocks = comment_document(summary)
    data = [_data(summary.judgement.run)] if summary.weights and not summary.edited else []
    for shown in _shorter_and_shorter(blocks):
        text = markdown.render([*shown, *data])
        if len(text.encode()) <= LIMIT:
            break
    return text


def _data(digest: Digest) -> Block:
    digest = with_few_sounds(digest, min(_SOUNDS_OF_EACH, _SOUNDS // len(digest.variants)))
    factor, fitted = 1, digest
    while len(text := encode_digest(fitted)) > _DATA_LIMIT:
        factor *= 2
        if factor >= len(digest.rounds):
            return Paragraph("This run's data does not fit in a comment. Attach its record.")
        fitted = coarsened(digest, factor)
    merged = [Paragraph(f"To fit, every {factor} rounds are merged into one.")] * (factor > 1)
    return Folded("Data for bench decide", [*merged, Code(text)])


def _shorter_and_shorter(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    yield list(blocks)
    cut = Paragraph("This comment is shortened to fit. The record has the rest.")
    unfolded: list[Block] = [block for block in blocks if not isinstance(block, Folded)]
    yield [*unfolded, cut]
    for characters, items in ((300, 64), (100, 16), (20, 4)):
        yield [*(_clipped(block, characters, items) for block in unfolded), cut]


def _clipped(block: Block, characters: int, items: int) -> Block:
    def clip(text: str) -> str:
        return text if len(text) <= characters else text[:characters] + "…"

    match block:
        case Table():
            rows = [[clip(cell) for cell in row] for row in block.rows[:items]]
            return replace(block, caption=clip(block.caption), rows=rows)
        case Notes():
            return Notes([clip(item) for item in block.items[:items]])
        case Paragraph() | Code():
            return replace(block, text=clip(block.text))
        case Banner() | Folded():
            return block
