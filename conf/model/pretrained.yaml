_target_: briskfit.models.Pretrained
name: convnext_tiny.fb_in22k # any of timm's; mobilenetv3_large_100.ra_in1k for large folders
weights: true # download them; or the path of a file
size: null # the side that the network sees; by default, as the weights were made
crop: null # the share of a photo's shorter side that it sees; likewise
stages: 0 # how many of its last stages train, or all
hidden: [] # of the head
dropout: 0.1 # of the features
