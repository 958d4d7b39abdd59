"""From a table as its owner saved it to a Dataset."""
