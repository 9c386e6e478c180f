"""Models: their networks, their loss and one training step."""
