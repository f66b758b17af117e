"""Formats of named tiers, and which of their tiers hold words, speakers and labels."""
