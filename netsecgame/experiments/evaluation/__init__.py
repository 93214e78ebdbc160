"""`nsg evaluate`: how each strategy holds against each attacker, and what it costs."""
