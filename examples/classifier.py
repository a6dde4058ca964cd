"""A PyTorch module for `anfer infer examples/classifier.py:Classifier`."""

import torch
from torch import nn


class Classifier(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2, padding=1), nn.ReLU())
        self.up = nn.ConvTranspose2d(8, 3, 2, stride=2)
        self.head = nn.Linear(6, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        both = torch.cat([image, self.up(self.features(image))], dim=1)
        return self.head(both.mean((2, 3)))
