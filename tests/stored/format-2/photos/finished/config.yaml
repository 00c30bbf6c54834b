seed: 0
epochs: 4
max_steps: null
batch_size: 128
metric: accuracy
label_smoothing: 0.2
normalize: true
bins: 0
folds: 2
repeats: 1
stack: true
devices: 1
precision: float32
cuda_graphs: false
runs_dir: runs
out: photos/finished
fresh: false
module:
  _target_: briskfit.lightning.Classifier
trainer: {}
metrics: {}
data:
  source: images
  path: blotches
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
  _target_: briskfit.models.Pretrained
  name: test_efficientnet
  weights: false
  size: 32
  crop: null
  stages: 0
  hidden: []
  dropout: 0.1
optimizer:
  _target_: torch.optim.AdamW
  lr: 0.01
  betas:
  - 0.9
  - 0.999
  weight_decay: 2.0
loss: cross_entropy
schedule:
  kind: one_cycle
  warmup: 0.15
augmentation:
  flip: 0.0
  grayscale: 0.0
  shift: 0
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
