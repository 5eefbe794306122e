"""The `server` backend, which drives an OpenAI-compatible speech endpoint."""
