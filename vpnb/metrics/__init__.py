"""Scores of plain callables: generators and encoders."""
