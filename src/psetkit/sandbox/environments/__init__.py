"""Build and share the environments that have Colab's versions. All of it runs in the grader, outside any sandbox."""
