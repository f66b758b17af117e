"""States of frozen text and speech models, pooled and cached."""
