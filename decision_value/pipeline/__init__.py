"""The steps that Dagster runs as assets, the engine that keeps them up to date, and which model they work on."""
