# @package _global_
# The default for photographs: a frozen pretrained network, and a linear head for each fold.
defaults:
  - override /data: images
  - override /model: pretrained
  - override /optimizer: adamw
  - override /schedule: one_cycle

folds: 5
optimizer:
  lr: 0.01
  weight_decay: 2.0
label_smoothing: 0.2
precision: auto
