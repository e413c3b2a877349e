"""The parts of `fastproto.tensors`, shared with `fastproto.graph`. NumPy is imported only for arrays."""
