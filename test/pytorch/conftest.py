"""These tests need PyTorch. `./dev torch` installs it and runs them."""

import importlib.util

if importlib.util.find_spec("torch") is None:
    collect_ignore_glob = ["test_*.py"]
