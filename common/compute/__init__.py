"""Compiling and caching kernels, LLVM intrinsics, the matrix product and the thread pool."""
