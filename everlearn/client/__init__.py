"""The Python client.

Each operation is written once, as a generator that yields what to send and when to pause (`steps.py`).
`Client` and `AsyncClient` differ only in how they carry those steps out.
"""
