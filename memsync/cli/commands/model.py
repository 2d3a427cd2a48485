"""extract, consolidate."""
