"""What all routines are made of."""
