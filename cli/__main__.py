"""`python -m howdah.cli`, for where the `howdah` script is not on the path."""

import sys

from .main import main

sys.exit(main())
