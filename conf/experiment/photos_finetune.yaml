# @package _global_
# Goes on from the head of `photos`, with the network's last stage. It stays frozen if validation
# prefers that.
defaults:
  - override /data: images
  - override /model: pretrained
  - override /optimizer: adamw
  - override /schedule: one_cycle
  - override /augmentation: shift

model:
  stages: 1
optimizer:
  lr: 0.0001
  weight_decay: 0.05
augmentation:
  shift: 16 # within the margin that the crop leaves
label_smoothing: 0.2
precision: auto
batch_size: 16
epochs: 4
