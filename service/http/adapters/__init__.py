"""Other people's protocols, as thin layers over the dispatcher."""
