"""Tables in a database or on Spark, which count their own rows. Ibis writes all the SQL."""
