"""From an act to a sentence, apart from the network: shapes, templates, checks and plain wording."""
