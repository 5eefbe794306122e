"""Whom a workload's report recommends."""

from dataclasses import replace

from bench._judge.judgement import Judgement
from bench._record.settings import Settings


class Judge:
    def judgement(self, usual: Judgement, settings: Settings) -> Judgement:
        """`usual` goes by new sentences, which say little of a load test or a soak."""
        return usual if settings.workload.compares_variants else replace(usual, chosen={})
