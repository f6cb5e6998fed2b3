"""The Python client.

Each operation is written once, as a generator that yields what to send and when to pause (`steps.py`).
`Client` and `AsyncClient` differ only in how they carry those steps out.
"""

DEFAULT_URL = "http://127.0.0.1:8000"  # here, since the command needs it before it imports anything slow
