"""`bench converse`: text that arrives from a language model, and listeners who interrupt."""
