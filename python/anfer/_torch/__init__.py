"""The analysis of PyTorch modules. Nothing imports it before a module is given."""
