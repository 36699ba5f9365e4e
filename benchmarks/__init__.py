"""Speed, scale and checks against the simulator: `python -m benchmarks --help`."""

Row = tuple[object, ...]  # of a printed table
