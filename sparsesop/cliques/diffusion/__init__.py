"""Diffusion kernels with one weight for each clique, given or learned by maximum entropy."""

from sparsesop.cliques.diffusion.operator import DiffusionKernel

__all__ = ["DiffusionKernel"]
