# MLPs of several kinds, mixed as the validation rows advise. Made for tables.
_target_: briskfit.models.Mixture
# A value here holds for every variant.
hidden: null
activations: null
activate_output: null
dropout: null
input_dropout: null
feature_scales: null
# Dropout is that for 1,000 rows or fewer, and sparsity is divided by the rows. `decay` is a share
# of optimizer.weight_decay.
variants:
  cautious: # noisy tables, and wide ones of few rows
    {hidden: [32], activations: silu, feature_scales: 4, input_dropout: 0.2, decay: 0.5, binned: true}
  smooth: # clean tables whose columns interact
    {hidden: [96, 96], activations: silu, feature_scales: 4, dropout: 0.05, decay: 0.07}
  sharp: # thresholds in a few columns
    {hidden: [64, 64], feature_scales: 2, dropout: 0.1, input_dropout: 0.2, decay: 0.13, waves: 8, sparsity: 2}
# In their place on a table with more than a number for every three rows, most of them useless.
wide:
  cautious: {hidden: [32], activations: silu, feature_scales: 4, input_dropout: 0.2, decay: 0.5, binned: true, sparsity: 15}
  smooth: {hidden: [96, 96], activations: silu, feature_scales: 4, dropout: 0.05, decay: 0.07, sparsity: 5}
  sharp: {hidden: [64, 64], feature_scales: 1, dropout: 0.1, input_dropout: 0.2, decay: 0.13, sparsity: 20}
# And on a large table, which a few passes cannot overfit.
large:
  smooth: {hidden: [256, 64], activations: silu, feature_scales: 4, decay: 5}
  sharp: {hidden: [32, 32], feature_scales: 2, decay: 6.5, binned: true, sparsity: 2}
