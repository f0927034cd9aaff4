"""From source files to one HDF5 dataset, and back out of it in row blocks."""
