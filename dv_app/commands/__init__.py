"""The commands. Each imports the library inside its function, so that `dv --help` answers at once."""
