"""Solvers for M-matrix systems (I - W) x = b. Nothing here knows of graphs or names.

Describe a matrix by `matrix.MMatrix`, and solve with `inverse.Inverse`.
"""
