"""A page of feedback for each student, and a page about the class for the instructor."""
