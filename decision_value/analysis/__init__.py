"""Ratings, intervals and the scorecard: pure functions from tables to tables."""
