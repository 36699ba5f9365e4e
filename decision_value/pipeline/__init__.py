"""The stored steps that Dagster's assets run: each reads the store, calls the library and writes."""
