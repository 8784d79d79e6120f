"""Mathematics as its writer saw it in a notebook, or else as it was typed."""
