"""Surfaces, phase rewards, the optimal policy and its evaluation (Rahimian et al. 2022)."""
