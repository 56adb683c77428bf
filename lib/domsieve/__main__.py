"""``python -m domsieve``."""

import sys

from domsieve.cli.main import script

if __name__ == "__main__":
    sys.exit(script())
