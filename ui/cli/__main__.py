"""The command as a module, for one bosun to start another whatever PATH holds."""

import sys

from .entry import main

sys.exit(main())
