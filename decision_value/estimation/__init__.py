"""Intervals, resampling and shrinkage, with no football in them."""
