"""How an estimate is shown."""
