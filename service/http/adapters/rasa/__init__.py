"""The endpoint from which a Rasa bot takes its responses."""
