from tests.files.old_file import path  # noqa: F401
