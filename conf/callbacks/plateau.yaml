# Its settings are those of `stopping`.
plateau:
  _target_: briskfit.lightning.AccuracyPlateau
