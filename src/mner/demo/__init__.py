"""`mner demo`."""
