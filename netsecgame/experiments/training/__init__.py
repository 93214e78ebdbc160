"""`nsg train`: one attacker, trained or tested, with its model file and its MLflow run."""
