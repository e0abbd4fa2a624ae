"""One process for each service, run by OpenStack's own Python environment and imported by nothing else in the lab.

Each module has `application(launch)`. It returns the real API, with a stand-in where the hardware would be.
"""
