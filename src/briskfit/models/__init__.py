"""Plain `nn.Module`s: the shape of one input and the number of classes in, logits out."""

from briskfit.models.convnet import ConvNet
from briskfit.models.convnet6 import ConvNet6
from briskfit.models.mixture import Mixture
from briskfit.models.mlp import MLP
from briskfit.models.pretrained import Pretrained
from briskfit.models.resnet import ResNet

__all__ = ["MLP", "ConvNet", "ConvNet6", "Mixture", "Pretrained", "ResNet"]
