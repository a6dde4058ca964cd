"""The ``anfer`` command."""

import os
import signal
import sys

from anfer import _core


def main() -> int:
    """Run the command line, which ends on a signal as the native program does."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.main([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
