"""Reading, finding and changing entries."""
