# @package _global_
# 99% on MNIST in seconds. The default for MNIST.
defaults:
  - override /data: mnist
  - override /model: convnet
  - override /optimizer: muon
  - override /schedule: one_cycle

model:
  channels: [16, 32]
  strided_stem: true
  padded: false
optimizer:
  lr: 0.1
  weight_decay: 0.2
label_smoothing: 0.1
precision: auto
batch_size: 256
epochs: 0.6
