"""Values in, findings out. This is the only code that says what "slower" means. It does no I/O."""
