"""`bench run`: rounds of new sentences. Other workloads override what differs."""
