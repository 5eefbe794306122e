"""How runs travel between people: digests, comments and folders of them."""
