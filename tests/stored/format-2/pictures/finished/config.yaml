seed: 0
epochs: 4
max_steps: null
batch_size: 4
metric: accuracy
label_smoothing: 0.1
normalize: true
bins: 0
folds: 1
repeats: 1
stack: true
devices: 1
precision: float32
cuda_graphs: false
runs_dir: runs
out: pictures/finished
fresh: false
module:
  _target_: briskfit.lightning.Classifier
trainer: {}
metrics: {}
data:
  source: images
  path: bars
  size: null
  labels: null
  target: null
  group: null
  level: null
  test_path: null
  test_fraction: null
  val_fraction: null
  split_seed: 0
model:
  _target_: briskfit.models.ConvNet
  channels:
  - 2
  - 3
  pools: 2
  strided_stem: false
  hidden: 4
  padded: true
optimizer:
  _target_: briskfit.training.optim.muon.Muon
  lr: 0.02
  momentum: 0.85
  weight_decay: 0.05
  adamw_share: 0.5
loss: cross_entropy
schedule:
  kind: one_cycle
  warmup: 0.15
augmentation:
  flip: 0.0
  grayscale: 0.0
  shift: 2
  rotation: 0.0
  erasing: 0.0
  flip_at_test: false
stopping:
  kind: none
callbacks:
  resume:
    _target_: briskfit.lightning.Resume
    least_seconds: 1.0
    most_seconds: 30.0
  recorder:
    _target_: briskfit.lightning.Recorder
accelerator: cpu
logger: null
