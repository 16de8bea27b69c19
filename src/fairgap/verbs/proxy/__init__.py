"""The verb `proxy`: group probabilities from names and areas."""
