"""Reads documents into blocks of text, and cuts those into passages."""
