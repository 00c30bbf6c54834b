defaults:
  - /callbacks/plateau@_global_.callbacks
  - _self_

kind: plateau
warmup: 0 # epochs before the checks begin
interval: 1 # epochs from one check to the next
min_gain: 0.001 # in the validation metric
patience: 10 # checks in a row without that gain
