"""`fairgap open`: a review in the browser. Screens only, with no statistics or reading rules."""
