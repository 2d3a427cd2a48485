"""`python -m memsync`."""

import sys

from memsync.cli import main

sys.exit(main())
