"""A user's class as a method: its signature, its loading, its process and its adapter."""
