"""Compare a student's plain data with the reference's. `comparing.compare` is the way in."""
