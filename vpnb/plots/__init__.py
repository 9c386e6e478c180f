"""Pictures of plain callables and logs."""
