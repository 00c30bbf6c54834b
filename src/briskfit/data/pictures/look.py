"""What training learned about how a set's pictures look. It is stored in the model file."""

from dataclasses import dataclass


@dataclass
class Look:
    """The defaults are those of a model of format 1."""
