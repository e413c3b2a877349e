"""The reader and the writer of columns, behind `fastproto.batch` and `fastproto.arrow`."""
