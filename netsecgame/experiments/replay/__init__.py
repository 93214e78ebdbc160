"""Episodes, step by step: recording them, reading them back, and telling them."""
