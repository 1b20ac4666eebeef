"""What the notebooks stand on: parameters, exhibits, computed prose and the ledger."""
