"""The networks and their training as a user would write them in PyTorch: what our speed is measured against."""
