"""The components that ship with qframe. They use only what third-party plugins can."""
