"""The commands of lab.py."""
