"""Describe calls in, model out."""
