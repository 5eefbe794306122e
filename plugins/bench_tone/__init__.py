"""The calibration instrument: a model and a backend whose costs are known."""
