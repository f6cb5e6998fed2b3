"""Takes a task from the queue, trains on it, scores the result and publishes it."""
