"""Label sheets, as people save them."""
