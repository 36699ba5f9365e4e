"""One match's decisions with their values, and what may be said of each."""
