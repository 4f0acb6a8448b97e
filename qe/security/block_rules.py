"""SQL block rules: statements that an administrator has ruled out."""
