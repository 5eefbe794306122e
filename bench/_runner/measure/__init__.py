"""The timed rounds, and the readings and scores that go with them."""
