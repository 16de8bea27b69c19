"""`review`: the verbs that a job calls for, on one reading of the table, in one document."""
