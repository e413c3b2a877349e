"""`python -m fastproto`."""

import sys

from fastproto._cli import main

if __name__ == "__main__":
    sys.exit(main())
