"""Trains a classifier's tagger of entities, and checks the rows and the result."""
