"""The neutral model that every reader writes and every analysis reads."""
