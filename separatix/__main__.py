"""``python -m separatix``."""

import sys

from separatix.cli import main

if __name__ == "__main__":
    sys.exit(main())
