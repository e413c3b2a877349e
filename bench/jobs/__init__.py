"""One module for each family of jobs. Each has `rows()`, which yields `Row`s and `Figure`s."""
