"""Attacks on Wi-Fi, from single 802.11 frames in the form of the AWID data set."""
