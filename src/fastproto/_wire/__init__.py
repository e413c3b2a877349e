"""Wire bytes and field tables, with no Python objects. Every extension is built on these parts."""
