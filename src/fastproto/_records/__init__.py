"""Record files: framing and checksums in Cython; sources, compression and targets in Python."""
