"""Features that another program, or an earlier run, has made."""
