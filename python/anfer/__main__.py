"""The ``anfer`` command."""

import os
import signal
import sys

from anfer import _core
from anfer._factories import run_module
from anfer._types import Type


def main() -> int:
    """Run the command line, which ends on a signal as the native program does."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.main([os.fsencode(argument) for argument in sys.argv[1:]], run_module, Type)


if __name__ == "__main__":
    sys.exit(main())
