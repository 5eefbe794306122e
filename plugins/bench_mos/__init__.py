"""A prediction of how listeners would rate the audio."""
