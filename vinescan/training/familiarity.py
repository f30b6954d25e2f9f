"""How unlike each class's own leaves a leaf is: a Mahalanobis distance (Lee et al. 2018)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from vinescan.leaf import DISEASES

SHRINKAGE = 0.1
FAMILIAR_SHARE = 0.96  # of training photos, many of which are far worse than a scout's


class Familiarity(nn.Module):
    """1 takes in the familiar share. A class that it has not learnt is always at 0."""

    whitening: Tensor
    centres: Tensor

    def __init__(self, traits: int) -> None:
        super().__init__()
        self._traits = traits
        self.register_buffer("whitening", torch.zeros(len(DISEASES) * traits, traits))
        self.register_buffer("centres", torch.zeros(len(DISEASES) * traits))

    def forward(self, traits: Tensor) -> Tensor:
        offsets = nn.functional.linear(traits, self.whitening, -self.centres)
        return (offsets * offsets).reshape(-1, len(DISEASES), self._traits).mean(dim=2)

    def learn(self, disease: str, traits: Tensor) -> None:
        """The scale comes from the last third of the rows, which the covariance has not seen."""
        fitted, others = traits.cpu().double().tensor_split([2 * len(traits) // 3])
        centre, covariance = fitted.mean(dim=0), fitted.T.cov()
        covariance += SHRINKAGE * covariance.diag().diag() + 1e-9 * torch.eye(self._traits)
        whitening = torch.linalg.cholesky(covariance).inverse()
        distances = ((others - centre) @ whitening.T).square().mean(dim=1)
        whitening /= distances.quantile(FAMILIAR_SHARE).sqrt().clamp(min=1e-6)
        index = DISEASES.index(disease)
        self.whitening.chunk(len(DISEASES))[index].copy_(whitening)
        self.centres.chunk(len(DISEASES))[index].copy_(whitening @ centre)
