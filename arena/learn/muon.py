"""Muon (Jordan et al., 2024): a step along the momentum, with all its singular values made about equal."""

import math

import torch
from torch import Tensor

POLYNOMIAL, ITERATIONS = (3.4445, -4.775, 2.0315), 5
STEP = 0.6  # the root mean square of a step, for a learning rate of 1. Adam's is about half of that


def convolution_step(direction: Tensor) -> Tensor:
    """For weights of (layers, down, across, inputs, outputs), or those of one layer."""
    matrices: Tensor = direction.reshape(-1, direction.shape[-4:-1].numel(), direction.shape[-1]).mT
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    linear, cubic, quintic = POLYNOMIAL
    for _ in range(ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = linear * matrices + (cubic * gram + quintic * gram @ gram) @ matrices
    return matrices.mul(STEP * math.sqrt(max(matrices.shape[1:]))).mT.reshape(direction.shape)
