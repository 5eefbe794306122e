"""The figures of upstream's decoder that no checkpoint holds."""

from bench.forms import Pacing

TOKENS_PER_SECOND = 25
LEAST_STEPS = 11
"""Before which the end-of-sequence token cannot be drawn."""
MOST_STEPS = 1500
PACING = Pacing(TOKENS_PER_SECOND, LEAST_STEPS, MOST_STEPS)
CACHE_SLOTS = 2500
FEATURE_WIDTH = 1024
