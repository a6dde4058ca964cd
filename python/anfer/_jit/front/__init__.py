"""From Python's syntax to the IR."""
