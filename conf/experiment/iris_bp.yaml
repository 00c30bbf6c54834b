# @package _global_
# A back-propagation network on iris. An epoch is one round on all training rows.
defaults:
  - override /data: iris
  - override /model: mlp
  - override /optimizer: adam
  - override /loss: mse
  - override /stopping: plateau

data:
  test_fraction: 0.3
normalize: false
model:
  hidden: [64, 64, 64]
  activations: sigmoid
  activate_output: true
optimizer:
  lr: 0.01
batch_size: all
epochs: 5000
stopping:
  warmup: 500
  interval: 100
  min_gain: 0.001
  patience: 1
