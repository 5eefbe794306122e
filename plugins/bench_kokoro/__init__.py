"""The Kokoro-82M model."""
