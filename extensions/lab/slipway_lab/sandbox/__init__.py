"""The namespaces and the cgroup that keep the lab away from the machine."""
