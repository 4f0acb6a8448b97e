"""Type rules of the operators, and of the functions that choose among their arguments."""
