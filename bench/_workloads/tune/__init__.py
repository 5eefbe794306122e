"""`bench tune`: a search for the best variant."""
