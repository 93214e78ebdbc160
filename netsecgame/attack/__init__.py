"""The attacker: its concepts, its Q-table, how it learns, and the file that holds it."""
