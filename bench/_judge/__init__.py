"""Who may win, who does, and whether a gate trips. Everything that prints or exits asks it."""
