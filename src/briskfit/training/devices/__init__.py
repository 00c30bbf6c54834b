"""Where a run computes: the device, the precision, and several processes."""
