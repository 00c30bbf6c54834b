"""A run, from its settings to its folder. `run.py` tells the whole story."""
