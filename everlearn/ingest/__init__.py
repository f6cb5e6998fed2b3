"""From the bytes of an upload to checked examples."""
