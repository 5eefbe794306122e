"""`bench soak`: many new sentences in one process, to find leaks."""
