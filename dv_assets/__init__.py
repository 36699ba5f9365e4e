"""Dagster assets, checks, jobs, sensor and schedule. They read, call the library, write and describe."""
