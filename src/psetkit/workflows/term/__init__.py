"""The term as a whole: its grades, its archive, and the start of the next."""
