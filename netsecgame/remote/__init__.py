"""The game over TCP, in the original NetSecGame's protocol: a server, a client and a learner."""
