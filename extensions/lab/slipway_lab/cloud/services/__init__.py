"""AWS's rules, service by service. An action with no rule goes to moto as it is."""

from . import acm, ec2, iam, s3, sts

__all__ = ["acm", "ec2", "iam", "s3", "sts"]
