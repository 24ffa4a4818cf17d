"""The built-in games: plug-ins that use only what any author can."""
