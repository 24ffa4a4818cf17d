"""The `arena` command. Each module imports its heavy parts only when it runs, so help is instant."""
