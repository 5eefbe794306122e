"""What `--transcribe` found."""

from bench._analysis.fidelity import FidelitySummary
from bench._report.blocks import Table
from bench._report.summary import Summary
from bench._report.text import MISSING, optional


def words_table(summary: Summary) -> Table:
    found = {label: b.fidelity for label, b in summary.backends.items() if b.fidelity.words}
    rows = [
        [
            label,
            f"{each.words:,}",
            optional(each.word_error_rate, ".1%"),
            optional(each.reference_word_error_rate, ".1%"),
            _changes(each),
        ]
        for label, each in found.items()
    ]
    model = next((each.transcribed_by for each in found.values()), "")
    columns = ["backend", "words", "error rate", "reference's", "changed"]
    return Table(f"Words, as heard by {model}", columns, rows, figures=range(1, 4))


def _changes(fidelity: FidelitySummary) -> str:
    def change(written: str, heard: str) -> str:
        if written and heard:
            return f"{_short(written)} → {_short(heard)}"
        return f"lost {_short(written)}" if written else f"added {_short(heard)}"

    return ", ".join(change(*each) for each in fidelity.changed_words) or MISSING


def _short(words: str) -> str:
    return f"“{words if len(words) <= 40 else words[:39] + '…'}”"
