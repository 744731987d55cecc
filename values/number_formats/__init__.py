"""The templates with which `to_char` writes numbers and `to_number` reads them."""
