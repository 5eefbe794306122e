"""The page, in a real browser with no network."""

import pytest

from bench._analysis.stats.crossings import lowest_crossings
from command import Bench
from records import MIOPEN, write_run

LABEL = "<script>alert(1)</script>$\\x$"


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("html"))
    (bench.folder / "mine.txt").write_text(
        "".join(f"<img src=x onerror=alert({n})>\n" for n in range(4))
    )
    flags = "--corpus mine.txt --corpus-format lines --record-text"
    flags += " --processes 2 --sentences 2 --quick --save-audio"
    bench.tone(f"{LABEL}=synthetic[gain=2]", flags)
    write_run(bench.folder / "miopen.jsonl", MIOPEN)
    (bench.folder / "bad.jsonl").write_text("{}")
    page = bench("report run.jsonl bad.jsonl miopen.jsonl --format html").stdout
    (bench.folder / "page.html").write_text(page, encoding="utf-8")
    return bench.folder / "page.html"


@pytest.mark.parametrize("width", [375, 1280])
def test_the_page_is_whole_inert_and_fits(browser, page_file, width):
    page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
    happened = []
    for event in ("dialog", "console", "pageerror", "request"):
        page.on(event, happened.append)
    page.goto(page_file.as_uri())

    assert [event.url for event in happened] == [page_file.as_uri()]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script").count() == 0
    text = page.inner_text("body")
    for expected in (LABEL, "<img src=x", "SYNTHETIC", "changes at 94.5%", "bad.jsonl is not"):
        assert expected in text
    images = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(images) == 4 + 2 + 4
    assert all(images)
    page.wait_for_function("() => [...document.querySelectorAll('audio')].every(a => a.readyState)")
    seconds = page.evaluate("[...document.querySelectorAll('audio')].map(audio => audio.duration)")
    assert len(seconds) == 2
    assert all(0.25 <= length <= 0.5 for length in seconds)


def test_only_crossings_that_change_the_cheapest_are_marked():
    assert lowest_crossings([(1, 3), (3, 1), (9, 5), (5, 9)]) == [(0.5, 2)]
