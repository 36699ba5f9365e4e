"""Speed, scale and checks against the simulator: `python -m benchmarks --help`."""
