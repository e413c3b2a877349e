"""One module for each parser, with two functions.

`run(data)` takes any bytes, and raises only when it has found a fault; the first byte chooses the message type or
the options. `seeds()` yields the inputs to start from, all generated with fixed seeds.
"""

import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
