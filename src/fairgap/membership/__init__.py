"""Group memberships for rows whose group is unknown."""
