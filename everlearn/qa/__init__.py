"""The networks that find an answer in a passage."""
