"""Answering from documents and FAQs, through HTTP with default options."""
