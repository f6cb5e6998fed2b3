"""Serves generation models."""
