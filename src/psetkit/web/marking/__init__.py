"""The local web page for marking by hand."""
