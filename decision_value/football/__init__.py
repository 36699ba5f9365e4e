"""The match model that every provider fills, and pure functions of it: episodes, scenes, minutes and rasters."""
