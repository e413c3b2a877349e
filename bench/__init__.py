"""The benchmark: run `python -m bench --help`."""
