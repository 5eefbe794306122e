"""The types that plugins are written against. `bench` re-exports them."""
