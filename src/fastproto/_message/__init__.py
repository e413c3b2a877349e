"""Message objects: the parts of `_codec` that lie above the wire layer."""
