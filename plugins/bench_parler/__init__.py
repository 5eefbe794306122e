"""Parler-TTS mini v1, through the `parler-tts` package."""
