"""Policies as networks: preprocessing, layers, action distributions and the policy file."""
