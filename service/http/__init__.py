"""The HTTP routes: thin adapters over `service.inference` and the store."""
