"""One simulated match, whose truth is known, and writers of it in each provider's format."""
