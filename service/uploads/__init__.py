"""The work of an upload once its body has arrived. None of it imports the web framework or torch."""
