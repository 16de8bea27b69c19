"""The findings of every verb that compares groups, in words for a reader without statistics.

The fact `answers` puts a finding on the first screen: "verdict", "who", "sure" or "next".
"""
