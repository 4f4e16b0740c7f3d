"""From the bytes of a recording to blocks of samples, by whichever decoder its content calls for."""
