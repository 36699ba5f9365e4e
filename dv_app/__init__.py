"""What people touch: the `dv` command and the explorer."""
