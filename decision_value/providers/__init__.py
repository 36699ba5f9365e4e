"""Where matches come from. Each provider's words, units and faults end here: all return the same `Match`."""
