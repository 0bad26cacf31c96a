"""`passdown audit`: what each session claimed, and whether it is true."""
