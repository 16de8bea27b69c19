"""The comparison of treatments by accuracy and fairness."""
