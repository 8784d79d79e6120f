"""nbgrader's own tables: a mirror of our records, and the way back for what stock nbgrader changes there."""
