"""`python -m dv_app` is `dv`."""

from dv_app.cli import main

if __name__ == "__main__":
    main()
