"""A simulated league with planted qualities, written in StatsBomb's format."""
