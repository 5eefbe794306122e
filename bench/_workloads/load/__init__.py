"""`bench load`: many listeners at once, in levels."""
