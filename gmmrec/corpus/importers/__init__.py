"""One function for each layout of recordings and labels, and the steps from its entries to a data directory."""
