"""The column tree: many rows of nested values, in Arrow's layout. It knows nothing of protobuf."""
