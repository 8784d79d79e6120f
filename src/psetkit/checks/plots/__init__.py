"""Figures as data. The readers describe a figure beside student code, and the rest judges that description."""
