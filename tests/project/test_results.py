import re
import runpy

import pytest

from command import ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts/write_results.py"))


@pytest.mark.parametrize("page", SCRIPT["PAGES"], ids=lambda page: page.name)
def test_the_figures_on_a_page_are_those_of_the_records(page):
    text = page.read_text(encoding="utf-8")
    assert SCRIPT["with_figures"](text) == text, "run `make results`"
    assert SCRIPT["with_figures"](re.sub(r"(?<=\d) MiB(?=  | \|)", " GiB", text)) == text
