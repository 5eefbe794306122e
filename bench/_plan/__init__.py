"""From what the user asked for to the work of a run, fixed before anything is timed."""
