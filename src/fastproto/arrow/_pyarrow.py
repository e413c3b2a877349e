"""The package that the tables are made with."""

from typing import Any

from fastproto._tree.arrow import import_pyarrow

pa: Any = import_pyarrow("fastproto.arrow")
