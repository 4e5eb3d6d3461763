"""The work of upkeep. Each function takes the store first, and runs in a child process."""
