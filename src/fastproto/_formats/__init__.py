"""JSON and the text format, behind the four methods of `Message` that have these names."""

from fastproto._formats._translate import from_json, from_text, to_json, to_text

__all__ = ["from_json", "from_text", "to_json", "to_text"]
