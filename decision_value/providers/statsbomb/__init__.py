"""StatsBomb's events, line-ups and 360 frames, from a folder, the open data or the licensed API."""
