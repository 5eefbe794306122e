"""A run reduced to sums by round, and how that travels: in comments, and folders of them."""
