"""Runs the SQL statements that standard input holds as a JSON list."""
import json
import sys

from pyspark.sql import SparkSession

spark = (
    SparkSession.builder.master("local[1]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    .config("spark.ui.enabled", "false")
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.sql.session.timeZone", "UTC")
    .config("spark.sql.files.openCostInBytes", "1")
    .config("spark.sql.shuffle.partitions", "1")
    .getOrCreate()
)
for statement in json.load(sys.stdin):
    spark.sql(statement)
spark.stop()
