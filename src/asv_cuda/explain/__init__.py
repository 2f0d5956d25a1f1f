"""Find out why a comparison failed. It happens after the verdict, and never changes it."""
