_target_: briskfit.models.ConvNet
channels: [16, 32, 64]
pools: 2
strided_stem: false
hidden: 128
padded: true
