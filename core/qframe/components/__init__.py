"""The six kinds of component, and what the engine promises each."""
