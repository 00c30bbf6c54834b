# @package _global_
loss: cross_entropy
