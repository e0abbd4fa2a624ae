"""An instance as a Linux host: its disk, console and metadata service."""
