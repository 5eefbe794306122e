"""The `program` backend, which runs a command-line synthesiser once for each request."""
