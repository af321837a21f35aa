"""The search and the sums in NumPy: for small jobs, and for what BLAS does best."""
