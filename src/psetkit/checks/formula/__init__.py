"""Read a typed formula into a tree, and compare trees by their values. The check itself is in `formulas`."""
