"""From a table and its roles to coded cells, in one streaming pass."""
