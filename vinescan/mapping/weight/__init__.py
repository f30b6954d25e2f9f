"""From what the frames show of a row to its weight, with a range."""
