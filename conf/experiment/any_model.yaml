# @package _global_
# For a model that you choose, on MNIST or Fashion-MNIST. The fast recipes' rates suit only their own.
defaults:
  - override /data: mnist
  - override /optimizer: adamw
  - override /schedule: one_cycle

optimizer:
  lr: 0.01
  betas: [0.85, 0.95]
  weight_decay: 0.1
label_smoothing: 0.1
