"""A slow test is one that no change has to pass, so they must stay few."""

import ast
import re

from command import ROOT

SOURCES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in ROOT.glob("tests/**/*.py")
    if path.parent.name != "hardware" and str(path) != __file__
}


def is_slow(nodes):
    return any("mark.slow" in ast.unparse(node) for node in nodes)


def marked(source):
    """Yield, for each test function, whether it or any of its cases is slow."""
    module = ast.parse(source)
    is_all = is_slow(node for node in module.body if isinstance(node, ast.Assign))
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
            yield is_all or is_slow(node.decorator_list)


def test_at_most_one_test_in_twenty_is_slow():
    found = [is_marked for source in SOURCES.values() for is_marked in marked(source)]
    assert 0 < sum(found) <= 0.05 * len(found)


def test_each_slow_test_says_why():
    bare = re.compile(r"mark\.slow(?!\(\s*reason=)")
    assert [name for name, source in SOURCES.items() if bare.search(source)] == []
