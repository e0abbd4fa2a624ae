"""Real OpenStack APIs on loopback."""
