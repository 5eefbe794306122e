"""The checks behind `bench.testing`."""
