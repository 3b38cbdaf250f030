"""From a queries x systems matrix of scores to a verdict that holds on unseen queries."""
