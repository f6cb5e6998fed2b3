"""Serves classification models, and keeps their review queue."""
