"""The parts of the benchmark: a file for each body of data, and a method for each part."""
