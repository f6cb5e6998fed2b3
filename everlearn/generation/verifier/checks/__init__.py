"""What the verifier asks of a reading. Each check raises `Refusal` with its reason."""
