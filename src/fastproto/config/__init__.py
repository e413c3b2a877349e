"""Configs: layer, override, edit in place and sweep."""
