"""From one match's events and frames to decisions, scenes, rasters and episodes."""
