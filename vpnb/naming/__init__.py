"""What each latent stands for: the evidence, and the names that it allows."""
