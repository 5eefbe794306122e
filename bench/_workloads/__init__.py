"""What a run asks of its backends: one folder for each kind of run."""
