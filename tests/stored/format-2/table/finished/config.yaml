seed: 0
epochs: 4
max_steps: null
batch_size: 8
metric: f1
label_smoothing: 0.02
normalize: true
bins: auto
folds: 2
repeats: 1
stack: true
devices: 1
precision: float32
cuda_graphs: false
runs_dir: runs
out: table/finished
fresh: false
module:
  _target_: briskfit.lightning.Classifier
trainer: {}
metrics: {}
data:
  source: table
  path: birds.csv
  target: species
  test_path: null
  test_fraction: null
  val_fraction: null
  split_seed: 0
  group: null
  time: null
  ignore: []
  keep: []
  kinds: {}
  sheet: null
  header: null
  decimal: null
  day_first: null
  century: null
model:
  _target_: briskfit.models.Mixture
  hidden:
  - 4
  activations: null
  activate_output: null
  dropout: null
  input_dropout: null
  feature_scales: null
  variants:
    cautious:
      hidden:
      - 32
      activations: silu
      feature_scales: 4
      input_dropout: 0.2
      decay: 0.5
      binned: true
    smooth:
      hidden:
      - 96
      - 96
      activations: silu
      feature_scales: 4
      dropout: 0.05
      decay: 0.07
    sharp:
      hidden:
      - 64
      - 64
      feature_scales: 2
      dropout: 0.1
      input_dropout: 0.2
      decay: 0.13
      waves: 8
      sparsity: 2
  wide:
    cautious:
      hidden:
      - 32
      activations: silu
      feature_scales: 4
      input_dropout: 0.2
      decay: 0.5
      binned: true
      sparsity: 15
    smooth:
      hidden:
      - 96
      - 96
      activations: silu
      feature_scales: 4
      dropout: 0.05
      decay: 0.07
      sparsity: 5
    sharp:
      hidden:
      - 64
      - 64
      feature_scales: 1
      dropout: 0.1
      input_dropout: 0.2
      decay: 0.13
      sparsity: 20
  large:
    smooth:
      hidden:
      - 256
      - 64
      activations: silu
      feature_scales: 4
      decay: 5
    sharp:
      hidden:
      - 32
      - 32
      feature_scales: 2
      decay: 6.5
      binned: true
      sparsity: 2
optimizer:
  _target_: torch.optim.AdamW
  lr: 0.03
  betas:
  - 0.9
  - 0.95
  weight_decay: auto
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
