"""Entities: the spans of a message that hold its amounts, names, dates and places."""
