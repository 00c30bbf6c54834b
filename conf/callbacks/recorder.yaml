recorder:
  _target_: briskfit.lightning.Recorder
