"""Speed, scale, and checks against what the models did not make: `python -m benchmarks --help`."""

Row = tuple[object, ...]  # of a printed table
