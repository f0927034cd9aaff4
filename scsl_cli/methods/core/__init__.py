"""What the methods share: views, moments, linear algebra, kernels, graphs and model files."""
