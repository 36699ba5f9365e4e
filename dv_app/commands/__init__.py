"""The commands. `cli` imports a module only when one of its commands is run."""
