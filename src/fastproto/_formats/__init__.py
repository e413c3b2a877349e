"""JSON and the text format: the four methods of `Message` that have these names, and what higher layers need."""

from fastproto._formats._translate import (
    from_json,
    from_text,
    json_of_many,
    many_of_json,
    outline,
    text_to_merge,
    to_json,
    to_text,
)

__all__ = ["from_json", "from_text", "json_of_many", "many_of_json", "outline", "text_to_merge", "to_json", "to_text"]
