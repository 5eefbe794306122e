"""`bench board`: many runs side by side, one run among its peers, and code over time."""
