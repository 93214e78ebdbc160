"""The client, at the place where the original NetSecGame has it."""
