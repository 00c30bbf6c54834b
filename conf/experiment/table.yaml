# @package _global_
# The default for a table: for each fold, a mixture of small MLPs.
defaults:
  - override /data: table
  - override /model: mixture
  - override /optimizer: adamw
  - override /schedule: one_cycle

folds: auto # five, or for a large table one tenth of the rows
bins: auto
batch_size: auto
label_smoothing: 0.02
optimizer:
  lr: 0.03
  betas: [0.9, 0.95]
  weight_decay: auto # more for fewer rows
