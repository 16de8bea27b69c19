"""`fairgap pay`: reported pay gaps, and the cost of closing them."""
