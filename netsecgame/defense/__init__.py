"""The defender's side: sensors, benign activity, and the strategies that raise alarms."""
