"""Take in the class list, the teams and the LMS's downloads, and find whose each attempt is."""
