resume:
  _target_: briskfit.lightning.Resume
  least_seconds: 1.0 # between checkpoints at the ends of epochs
  most_seconds: 30.0 # between checkpoints within an epoch
