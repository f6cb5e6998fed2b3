"""Serves question-answering models."""
