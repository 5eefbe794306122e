"""The figures of Parler-TTS mini v1."""

from bench.forms import Pacing

CODEBOOKS = 9
VOCABULARY = 32_128
STEPS_PER_SECOND = 86
SAMPLES_PER_STEP = 512
LEAST_STEPS = 2 * CODEBOOKS
"""With fewer, the package cannot undo the delays between the codebooks."""
MOST_STEPS = 30 * STEPS_PER_SECOND
PACING = Pacing(STEPS_PER_SECOND, LEAST_STEPS, MOST_STEPS, extra_steps=LEAST_STEPS)
MOST_PROMPT_TOKENS = 128
