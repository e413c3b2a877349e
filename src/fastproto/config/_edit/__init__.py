"""Rewriting only the text of what changed.

`changes` compares two messages along the outline of a file, `syntaxes` finds and spells its members, `layout` moves
their lines and commas, and `draft` checks the result.
"""
