"""The scorer of `--transcribe`: Whisper hears the audio, and jiwer counts the wrong words."""
