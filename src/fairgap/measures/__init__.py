"""The tally, and the rates, intervals and bounds that follow from it."""
