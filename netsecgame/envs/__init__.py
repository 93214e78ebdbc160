"""Gymnasium and PettingZoo environments. All of them are views of one compiled `Batch`."""
