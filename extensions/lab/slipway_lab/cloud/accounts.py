"""The lab's one account and the keys that it is born with. None of this is secret."""

ACCOUNT = "123456789012"
DEFAULT_REGION = "eu-west-1"

OPERATOR_KEY = "LABOPERATOR"
OPERATOR_SECRET = "lab-operator-secret"
DATA_PLANE_KEY = "LABDATAPLANE"
DATA_PLANE_SECRET = "lab-dataplane-secret"
