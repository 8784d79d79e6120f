"""The gradebook: the only SQL in psetkit. `policy` is pure, and decides every grade."""
