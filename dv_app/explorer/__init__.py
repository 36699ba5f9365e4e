"""The explorer: a thin local server over the library, and one page."""
