"""The seven workloads that ship with the suite, each described as a user would."""
