"""Reading, resampling, added noise and synthetic voices."""
