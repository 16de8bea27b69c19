"""What a column's cells mean: blanks, types, conditions and recoding."""
