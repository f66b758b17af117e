"""How a style analysis is shown."""
