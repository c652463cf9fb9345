"""What several networks share: the training loop, optimisers, DP-SGD, threads and memory."""
