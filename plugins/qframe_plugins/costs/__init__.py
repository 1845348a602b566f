"""Cost models: what trading and holding are charged."""
