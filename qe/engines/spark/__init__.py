"""Apache Spark, through Spark Connect. Imported only once a Spark catalog is used."""
