"""Deciding from the record of `bench tune`, whose candidates leave after different rounds."""

from bench._decide.decision import decide
from bench._digest.digesting import make_digest
from bench._judge.traffic import Traffic
from bench._record.record import read_record
from command import ROOT


def test_a_candidate_of_one_round_gets_no_ratio_and_is_named_as_unmeasured():
    search = make_digest(read_record(ROOT / "tests/tune/kokoro-search.jsonl"))
    brief = {variant.label for variant in search.measured if len(variant.rounds) == 1}
    assert "compile" in brief
    decision = decide([search], Traffic())
    (group,), (overall,) = decision.groups, decision.overall
    for outcome in (group, overall):
        assert {margin.backend for margin in outcome.margins} == {"cpu"}
    assert any("a second round of" in gap and "`compile`" in gap for gap in group.unmeasured)
    # Wrong audio needs no second round.
    assert "openvino" in brief & group.excluded.keys()
