from msgspec.structs import replace

from bench._record.record import read_record
from bench._report.documents.extra_tables import version_tables
from bench._report.summary import summarize
from records import Costs, write_run


def tables(tmp_path, variants):
    """Labels are "exporter runtime"."""
    record = read_record(write_run(tmp_path / "run.jsonl", variants))
    summary = summarize(record)
    backends = {
        label: replace(
            backend,
            variant=replace(
                backend.variant,
                exported_with={"executorch": label.split()[0], "torch": "2"},
                versions={"executorch": label.split()[1]},
            ),
        )
        for label, backend in summary.backends.items()
    }
    return version_tables(replace(summary, backends=backends))


def test_exporters_are_rows_and_runtimes_are_columns(tmp_path):
    variants = {"1 1": Costs(10, 1), "1 2": Costs(20, 1), "2 1": Costs(30, 1, status="failed")}
    (table,) = tables(tmp_path, variants)
    assert table.columns == ["exported by", "run by 1", "run by 2"]
    assert table.rows == [["1", "10.0 ms, –", "20.0 ms, –"], ["2", "failed", "–"]]


def test_variants_that_differ_in_more_than_versions_get_no_table(tmp_path):
    assert tables(tmp_path, dict.fromkeys(("1 1", "1 1 again", "1 2"), Costs(10, 1))) == []
