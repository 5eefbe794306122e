import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import Span
from bench._analysis.profile import Profile, Profiles, break_down
from bench._report.documents.profile import profile_document
from bench._report.formats import markdown


def request_with_norms(start_us, norm_us, rest_us):
    """Spans as torch gives them on ROCm: each norm holds the kernel that it called."""
    spans = [Span("", "request", start_us, 70 * norm_us + rest_us)]
    for at in (start_us + index * norm_us for index in range(70)):
        spans += [
            Span("aten::miopen_batch_norm", "operator", at, norm_us - 1),
            Span("aten::instance_norm", "operator", at, norm_us),
        ]
    return [*spans, Span("aten::conv1d", "operator", start_us + 70 * norm_us, rest_us)]


def test_a_cost_of_new_shapes_leads_the_report():
    novel, repeat = (
        request_with_norms(0, 1_570_000 / 70, 690_000),
        request_with_norms(3e6, 100, 85_000),
    )
    found = break_down(novel[0], repeat[0], novel + repeat)
    assert [line.name for line in found.operators] == ["aten::instance_norm", "aten::conv1d"]
    document = profile_document(Profiles(None, "", None, {"miopen": Profile(breakdown=found)}), 10)
    assert document[0].text == (
        "`miopen`: 2260 ms new, 92.0 ms repeated. 70 calls of `aten::instance_norm` took "
        "1570 ms of the new sentence, and 7.00 ms of the repeat."
    )
    assert "69%" in markdown.render(document)


TREES = st.recursive(st.just([]), lambda trees: st.lists(trees, max_size=4), max_leaves=30)


@given(st.lists(TREES, max_size=5), st.randoms())
def test_nested_operators_are_counted_once(trees, random):
    spans = []

    def place(tree, start):
        end = start + 1
        for child in tree:
            end = place(child, end)
        spans.append(Span(random.choice("abc"), "operator", start, end - start))
        return end

    total = 0
    for tree in trees:
        total = place(tree, total)
    random.shuffle(spans)
    request = Span("", "request", 0, total)
    lines = break_down(request, request, spans).operators
    assert sum(line.novel.calls for line in lines) == len(trees)
    assert sum(line.novel.ms for line in lines) == pytest.approx(total / 1000)


def test_real_profilers_give_operators_stages_and_a_trace(bench):
    bench.add_humming()
    backends = "cpu,padded=cpu[shapes=bucketed],onnx=onnx[export=true]"
    found = bench.json(f"profile --model humming --backend '{backends}' --out trace.json")[
        "backends"
    ]

    def calls(label, kind):
        lines = found[label]["breakdown"][kind]
        return {line["name"]: (line["novel"]["calls"], line["repeat"]["calls"]) for line in lines}

    assert calls("cpu", "operators")["aten::conv2d"] == (1, 1)
    assert calls("onnx", "operators")["Sin"] == (1, 1)
    assert "steps.hum" in calls("cpu", "stages")
    assert list(calls("padded", "stages"))[-2:] == ["voice", "voice.hum"]

    events = json.loads((bench.folder / "trace.json").read_text())["traceEvents"]
    requests = [(e["name"], e["ts"]) for e in events if e.get("cat") == "request"]
    assert requests == [("novel", 0), ("repeat", 0)] * 3
    assert events[0]["args"]["name"].startswith("cpu SYNTHETIC")
    assert "exists" in bench.refuses("profile --out trace.json")


def test_a_backend_without_a_profiler_says_so(bench):
    assert "has no profiler" in bench("profile --model tone --backend synthetic", status=1).stdout
    assert not (bench.folder / "results").exists()
