"""What the lab downloads and builds once per machine: the host image, the file mirror and the registry."""
