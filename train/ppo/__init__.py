"""The learner: collecting decisions, and updating a policy on them."""
