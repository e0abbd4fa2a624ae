"""The doctor's verdicts against real connections. Only doctor.py knows the product, as a black box."""
