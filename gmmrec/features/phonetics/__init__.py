"""The measures of `gmmrec measure`, as phoneticians define them."""
