defaults:
  - _self_
  - data: iris
  - model: mlp
  - optimizer: adam
  - loss: cross_entropy
  - schedule: constant
  - augmentation: none
  - stopping: none
  - callbacks/resume
  - callbacks/recorder
  - callbacks: none
  - accelerator: auto
  - logger: none
  - experiment: null # left open, the data brings its own recipe
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
epochs: auto # passes over the training rows; auto takes more of fewer rows
max_steps: null
batch_size: 128 # or all
metric: accuracy # what stopping and ranking follow; or balanced_accuracy, f1, roc_auc, pr_auc, loss
label_smoothing: 0.0
normalize: true # false leaves numbers as they are, and pixels in [0, 1]
bins: 0 # also give each number as its place within this many quantile bins
folds: 1
repeats: 1
stack: true # train tiny members together, as one module
devices: 1
precision: float32 # bfloat16; auto, for bfloat16 on a CPU that has it; 16-mixed on a GPU
cuda_graphs: false # replay each step as one CUDA graph
runs_dir: runs
out: null # one run's folder, by name
fresh: false # train again, in a new folder

module:
  _target_: briskfit.lightning.Classifier # or a subclass of your own
trainer: {} # arguments of Lightning's Trainer: +trainer.gradient_clip_val=1
metrics: {} # more scores, from torchmetrics: +metrics.NAME._target_=...

# briskfit keeps its own run folders.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    subdir: .
  job:
    chdir: false
