"""The `server` backend, which drives an OpenAI-compatible speech endpoint or a Wyoming server.

`request` and `decoding` open no socket. `http_client` and `wyoming_client` move their bytes.
"""
