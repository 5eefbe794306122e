"""Writes a document as HTML, in which any text stays text."""

import base64
import hashlib
import html
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench._report.blocks import Banner, Block, Code, Folded, Notes, Paragraph, Table, code_spans
from bench._report.escaping import printable, printable_lines

_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"


def page(title: str, body: Iterable[str], head: str = "", script: str = "") -> str:
    """`script` names a file beside this one. The page lets no other script run."""
    policy, style, code = _POLICY, _beside("style.css"), script and _beside(script)
    if code:
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        policy += f"; script-src 'sha256-{digest}'"
    return "\n".join(
        [
            f'<!doctype html><html lang="en"><head><meta charset="utf-8">{head}',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            f"<title>{title}</title><style>{style}</style></head>",
            f"<body><h1>{title}</h1>",
            *body,
            f"{code and f'<script>{code}</script>'}</body></html>\n",
        ]
    )


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def render(blocks: Iterable[Block]) -> str:
    return "\n".join(_parts(blocks))


def escape(text: str) -> str:
    return html.escape(printable(text))


def prose(text: str) -> str:
    pieces = code_spans(text)
    return "".join(f"<code>{escape(p)}</code>" if is_code else escape(p) for p, is_code in pieces)


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def figure(title: str, caption: str, image_url: str, extra: str = "") -> str:
    return (
        f"<figure><figcaption><b>{escape(title)}</b> {prose(caption)}</figcaption>"
        f'<img alt="{escape(title)}" src="{image_url}">{extra}</figure>'
    )


def grid(figures: Iterable[str]) -> str:
    return f'<div class="grid">{"".join(figures)}</div>'


def _parts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Banner():
                yield f'<p class="banner">{escape(block.text)}</p>'
            case Paragraph():
                yield f'<p class="{"lead" if block.is_lead else ""}">{prose(block.text)}</p>'
            case Table() if block.rows:
                yield f'<p class="caption">{prose(block.caption)}</p>' * bool(block.caption)
                yield f'<div class="scroll"><table>{_rows(block.trimmed())}</table></div>'
            case Notes() if block.items:
                yield f"<ul>{''.join(f'<li>{prose(item)}</li>' for item in block.items)}</ul>"
            case Code():
                yield f"<pre>{html.escape(printable_lines(block.text))}</pre>"
            case Folded() if inner := render(block.blocks):
                yield f"<details><summary>{escape(block.title)}</summary>{inner}</details>"


def _rows(table: Table) -> str:
    def row(cells: Iterable[str], tag: str) -> str:
        classes = (
            ' class="figure"' * (index in table.figures) for index in range(len(table.columns))
        )
        inner = (
            f"<{tag}{c}>{escape(cell)}</{tag}>" for cell, c in zip(cells, classes, strict=True)
        )
        return f"<tr>{''.join(inner)}</tr>"

    return row(table.columns, "th") + "".join(row(cells, "td") for cells in table.rows)
