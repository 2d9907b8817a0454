"""What happens in the parent process: finding devices, planning, and directing workers."""
