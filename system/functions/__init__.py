"""Functions about the catalog, in a file per family. Every file here is loaded."""
