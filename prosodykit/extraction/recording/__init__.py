"""From one recording to its rows."""
