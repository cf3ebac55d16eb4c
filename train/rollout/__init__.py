"""The collector of decisions, and its buffer. They know no loss."""
