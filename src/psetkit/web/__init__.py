"""The marking page, feedback pages and the class report, and the rendering that they share."""
