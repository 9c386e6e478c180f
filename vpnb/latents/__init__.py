"""What latents do: their effects, independence, directions and names."""
