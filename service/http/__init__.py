"""The HTTP routes: thin adapters over `service.runtime` and the store."""
