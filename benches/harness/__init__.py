"""Starts servers and peers, runs them in turn, and prints medians."""
