"""Speaker vectors, which tell one voice from another whatever model estimates gender and age."""
