"""The fusion study as a whole job: its options, files, figure and MLflow runs."""
