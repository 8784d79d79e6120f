"""Record what staff decide: marks, extensions, remedies, repairs and settled doubts."""
