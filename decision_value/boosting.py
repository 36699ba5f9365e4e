"""LightGBM, or a clear message where the system lacks the OpenMP library that it needs."""

from decision_value.errors import DecisionValueError

try:
    import lightgbm
except OSError as error:
    raise DecisionValueError(
        "LightGBM cannot be loaded. It needs OpenMP: `brew install libomp` on macOS, `apt install libgomp1` on Debian. "
        f"A run with `--until values` does without it. ({error})"
    ) from None

__all__ = ["lightgbm"]
