"""The `function` backend, which calls the user's own Python code."""
