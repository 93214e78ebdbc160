"""`nsg harden`: where more sensors would do the most against an attacker that adapts."""
