"""The home folder: atomic files, the records that decide what is up to date, and model versions."""
