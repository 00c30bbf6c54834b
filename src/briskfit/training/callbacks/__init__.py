"""Resume, stopping on a plateau, and the record of a run."""
