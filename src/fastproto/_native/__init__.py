"""The parts of the codec: Cython includes and C headers, with no Python of their own."""
