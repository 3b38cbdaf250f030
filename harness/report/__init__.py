"""Tables, sentences and pages, drawn from stored results only."""
