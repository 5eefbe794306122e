"""The steps before the clock starts: check, provide, draw and render."""
