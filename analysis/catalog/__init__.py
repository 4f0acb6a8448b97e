"""What a catalog holds, and the interface through which analysis reads one."""
