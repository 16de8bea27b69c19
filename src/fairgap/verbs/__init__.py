"""One folder for each verb: its options, its run, its own findings and its page."""
