"""An audit's findings, as plain sentences."""
