"""What users touch: inference, the swap, the HTTP routes and the command."""
