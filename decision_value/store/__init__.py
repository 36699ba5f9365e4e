"""The home folder: the records that decide what is up to date, model versions, and published snapshots."""
