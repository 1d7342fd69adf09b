"""Balls of linear and kernel functions."""
