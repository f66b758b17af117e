"""From the chunks' rows to the table and the other files that a run writes."""
