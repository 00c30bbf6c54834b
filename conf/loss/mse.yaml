# @package _global_
loss: mse # against one-hot labels
