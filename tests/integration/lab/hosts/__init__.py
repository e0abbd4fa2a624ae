"""The lab's command line and data plane."""
