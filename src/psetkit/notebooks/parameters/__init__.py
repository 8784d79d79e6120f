"""A master's parameters: declaring them, drawing their values, and filling those in. See docs/parameters.md."""
