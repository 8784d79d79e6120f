"""Give out grades and feedback, and hold back whatever is not final or would tell an answer."""
