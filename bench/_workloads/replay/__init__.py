"""`bench run --replay`: a log's requests, in its order."""
