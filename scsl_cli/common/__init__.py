"""What every layer shares: errors, notes, files, row blocks, labels and threads."""
