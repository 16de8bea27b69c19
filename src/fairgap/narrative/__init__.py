"""The findings of every verb that compares groups, in words for a reader without statistics."""
