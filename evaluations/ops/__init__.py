"""Running an installation: backups, metrics and the state of the fleet."""
