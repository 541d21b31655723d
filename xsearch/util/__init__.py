"""Arrays, files, errors, devices, parallelism and progress reporting."""
