"""MLflow. It is slow to import, so nothing here imports it before it is needed."""
