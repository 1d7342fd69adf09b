"""Data and options as users hold them, checked and made into what the core reads."""
