_target_: briskfit.training.optim.muon.Muon
lr: 0.02
momentum: 0.85
weight_decay: 0.05
adamw_share: 0.5 # of the rate, for the first and last layers, biases and norms
