"""What every other package builds on: errors, settings, rows, reports and the wire types."""
