import csv
import io
import re
import subprocess
import sys

import pyperf
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bench._report.blocks import Banner, Code, Notes, Paragraph, Table
from bench._report.escaping import printable
from bench._report.formats import markdown
from bench._report.formats.terminal import draw
from records import MIOPEN, Costs, write_run

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HOSTILE = "=SUM(1) | <script>alert(1)</script> @octocat #12 \x1b[31m [b]x[/b] ```\n# $x$"
markup = st.lists(st.sampled_from([*"|<>`*_[]()\\&#-+=~!. \n1a@:", "<b>", "&lt;", "```"])).map(
    "".join
)


@pytest.fixture
def miopen(bench):
    write_run(bench.folder / "run.jsonl", MIOPEN)
    return bench


def test_any_measured_backend_can_be_the_baseline(bench):
    costs = {"a": Costs(100, 100), "b": Costs(200, 50), "c": Costs(600, 10)}
    write_run(bench.folder / "run.jsonl", costs | {"gone": Costs(1, 1, status="failed")})
    report = bench.json("report run.jsonl --baseline b")
    novel = [c for c in report["comparisons"] if c["scenario"] == "novel"]
    assert [(c["backend"], c["baseline"]) for c in novel] == [("a", "b"), ("c", "b")]
    assert [c["ratio"] for c in novel] == pytest.approx([0.5, 3])
    assert "`a` is 2.00× faster than `b`" in bench("report run.jsonl --baseline b").stdout
    assert "There are: a, b, c." in bench.refuses("report run.jsonl --baseline gone")
    assert "goes with" in bench.refuses("report run.jsonl --baseline b --format markdown")


def test_the_comment(bench):
    write_run(
        bench.folder / "run.jsonl", {"off": Costs(268, 218), "on": Costs(2433, 92, start=9000)}
    )
    visible = bench("report run.jsonl --format markdown").stdout.partition("<details>")[0]
    assert visible.split("\n\n") == [
        "> **SYNTHETIC: these are synthetic, planted costs. No speech model ran.**",
        "**`on` is 9.08× slower than `off` on new sentences, "
        "but is 2.37× faster than `off` on repeated ones. `on` is slower than real time.**",
        "The better choice depends on your traffic. `bench decide` weighs that for you.",
        "kokoro, 6 rounds of 6 sentences from `default`",
        "| backend | new | repeated | RTF | start | memory | audio |\n"
        "| --- | --: | --: | --: | --: | --: | --- |\n"
        "| off | 268 ms | 218 ms | 0.134 | 1.00 s | 1024 MiB | matches |\n"
        "| on | 2433 ms | 92.0 ms | 1.22 | 9.00 s | 1024 MiB | matches |",
        "new: the median time for a sentence. repeated: the same sentence again. "
        "RTF: seconds of work for each second of speech. start: from a new process to warmed up.",
        "Against `off`. In brackets, the 95% interval. With a ?, the difference may be chance.",
        "| backend | new | repeated |\n| --- | --- | --- |\n"
        "| on | 9.08× slower (9.08–9.08) | 2.37× faster (2.37–2.37) |",
        "Radeon RX 7900 XTX (gfx1100) · A CPU (8 cores), 8 threads · Linux 6.8 · torch 2.9.1 · "
        "bench 0.1.0",
        "```\nbench run --backends off=rocm,on=rocm --sentences 6 --processes 6 "
        "--scenarios novel,repeat,revisit,seen-shape\n```",
        "",
    ]


def test_broken_audio_is_never_the_finding(bench):
    costs = {"a": Costs(100, 100), "cheat": Costs(1, 1, grade="broken"), "b": Costs(50, 50)}
    write_run(bench.folder / "run.jsonl", costs)
    shown = bench("report run.jsonl").stdout
    assert "`b` is 2.00× faster than `a`" in shown
    assert "cheat (broken output)" in shown


def test_the_terminal_report_fits_80_columns_with_whole_figures(bench):
    costs = {"rocm-miopen-fast[benchmark=true,dtype=fp16]": Costs(12_345, 2433), "b": Costs(9, 9)}
    write_run(bench.folder / "run.jsonl", costs)
    bench.environment["COLUMNS"] = "80"
    shown = bench("report run.jsonl --details").stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert re.search(r"12\.3 s +2433 ms +6\.17 +1\.00 s +1024 MiB +matches", shown)
    assert "\x1b" not in shown


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_no_color_is_set(no_color, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    screen = io.StringIO()
    screen.isatty = lambda: True
    draw([Banner("SYNTHETIC"), Table("", ["backend", "verdict"], [["b", "faster"]])], screen)
    assert "faster" in screen.getvalue()
    assert bool(re.search(r"\x1b\[(\d+;)*3\dm", screen.getvalue())) == (not no_color)


def test_an_edited_record_says_so_and_carries_no_data(miopen):
    path = miopen.folder / "run.jsonl"
    path.write_bytes(path.read_bytes().replace(b'"ms":2', b'"ms":1', 1))
    comment = miopen("report run.jsonl --format markdown").stdout
    assert "EDITED" in comment
    assert "bench data" not in comment


@given(markup)
def test_any_text_in_a_table_stays_that_text(text):
    tokens = GITHUB.parse(markdown.render([Table("c", ["a", "b"], [[f"x{text}x", "y"]])]))
    cell, last = [token.children for token in tokens if token.type == "inline"][-2:]
    assert {token.type for token in cell} == {"text"}
    assert "".join(token.content for token in cell).replace("\u2060", "") == printable(f"x{text}x")
    assert last[0].content == "y"


@given(markup)
def test_any_prose_makes_no_markup_but_code_spans(text):
    blocks = [Paragraph(text + "x"), Notes([text + "x"]), Code(text), Paragraph("end")]
    tokens = GITHUB.parse(markdown.render(blocks))
    assert [token.type for token in tokens if token.nesting >= 0] == [
        *("paragraph_open", "inline", "bullet_list_open", "list_item_open", "paragraph_open"),
        *("inline", "fence", "paragraph_open", "inline"),
    ]
    assert {c.type for token in tokens for c in token.children or ()} <= {"text", "code_inline"}


@pytest.mark.parametrize(
    "command", ["report run.jsonl", "decide run.jsonl", "compare run.jsonl run.jsonl"]
)
def test_strangers_text_stays_text(bench, command):
    costs = {
        "a": Costs(2, 2),
        HOSTILE: Costs(1, 1, grade="close"),
        "@b": Costs(1, 1, status="failed"),
    }
    write_run(bench.folder / "run.jsonl", costs, text=HOSTILE, gpu=HOSTILE)
    terminal, comment, data = (
        bench(f"{command} --format {f}").stdout for f in ("terminal", "markdown", "json")
    )
    assert "\x1b" not in terminal + comment + data
    assert "[b]x[/b]" in terminal
    html = GITHUB.render(comment)
    assert "<script" not in html
    assert "<h1" not in html
    outside_code = re.sub(r"<code>.*?</code>", "", html, flags=re.DOTALL)
    assert not re.search(r"@\w|#12", outside_code)


def test_csv_has_each_request_and_no_formula(bench):
    write_run(bench.folder / "run.jsonl", {HOSTILE: Costs(7, 3)}, text='+1, "two"', rounds=2)
    rows = list(csv.DictReader(io.StringIO(bench("report run.jsonl --format csv").stdout)))
    assert len(rows) == len(bench.lines("sample"))
    assert {row["ms"] for row in rows if row["scenario"] == "novel"} == {"7.0"}
    assert {(r["backend"], r["text"], r["weights"]) for r in rows} == {
        ("'" + printable(HOSTILE), '\'+1, "two"', "synthetic")
    }


def test_pyperfs_own_commands_read_the_suites(miopen):
    def pyperf_says(*arguments):
        command = [sys.executable, "-m", "pyperf", *arguments]
        return subprocess.check_output(command, cwd=miopen.folder, text=True)

    off, on = miopen("report run.jsonl --format pyperf --suites suites").stdout.split()
    assert re.search(r"novel \(synthetic\).*9\.\d\dx slower", pyperf_says("compare_to", off, on))
    assert "Total number of values: 6" in pyperf_says("stats", on)
    assert "sec" in pyperf_says("hist", on)
    assert "Cannot write" in miopen.refuses("report run.jsonl --format pyperf --suites suites")

    suite = pyperf.BenchmarkSuite.loads(miopen("report run.jsonl --format pyperf").stdout)
    assert suite.get_benchmark("on: novel (synthetic)").mean() == pytest.approx(2.433, rel=0.01)
    assert "hostname" not in suite.get_metadata()
