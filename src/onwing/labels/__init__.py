"""What happened after each instance: the targets that models learn."""
