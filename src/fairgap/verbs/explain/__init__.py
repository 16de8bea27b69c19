"""`fairgap explain`: what lies behind a gap."""
