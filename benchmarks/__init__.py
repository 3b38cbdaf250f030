"""The product beside its peers, on the same input."""
