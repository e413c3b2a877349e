"""What is made from definitions: classes, enums and extensions, and descriptors again."""
