"""The traversal figures of the paper, with each latent found by matching."""
