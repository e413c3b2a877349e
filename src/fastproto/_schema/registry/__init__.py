"""What exists in this process: where definitions are found, and which types have been built from them."""
