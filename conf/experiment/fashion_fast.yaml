# @package _global_
# The six-layer net's accuracy in seconds. The default for Fashion-MNIST.
defaults:
  - override /data: fashion_mnist
  - override /model: convnet
  - override /optimizer: muon
  - override /schedule: one_cycle

model:
  channels: [16, 32]
optimizer:
  lr: 0.07
  weight_decay: 0.15
label_smoothing: 0.1
precision: auto
batch_size: 256
epochs: 2
