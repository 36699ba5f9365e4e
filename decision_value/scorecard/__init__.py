"""Our numbers beside their peers', on held-out matches."""
