import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The workloads derived from TPC-H, on Spark SQL. Arguments: WORKLOAD INPUT_DIR OUT_DIR SQL_DIR. */
public final class TpchBench {
  private static final Pattern TABLE =
      Pattern.compile("\\b(lineitem|orders|partsupp|part|supplier|customer|nation|region)\\b");

  private static final String LINEITEM =
      """
      l_orderkey long, l_partkey long, l_suppkey long, l_linenumber int,
      l_quantity decimal(15,2), l_extendedprice decimal(15,2), l_discount decimal(15,2),
      l_tax decimal(15,2), l_returnflag string, l_linestatus string,
      l_shipdate date, l_commitdate date, l_receiptdate date,
      l_shipinstruct string, l_shipmode string, l_comment string
      """;

  private TpchBench() {}

  public static void main(String[] args) throws Exception {
    String workload = args[0];
    String in = args[1];
    String out = args[2];
    try (SparkSession spark = SqlBench.start(workload)) {
      Engine.Job job =
          switch (workload) {
            case "csv2parquet" ->
                () ->
                    spark
                        .read()
                        .schema(LINEITEM)
                        .option("header", true)
                        .csv(in + "/lineitem-csv")
                        .write()
                        .parquet(out);
            case "parquet2json" -> () -> spark.read().parquet(in + "/lineitem").write().json(out);
            default -> {
              String sql = Files.readString(Path.of(args[3], workload + ".sql"));
              yield () -> answer(spark, sql, in, out);
            }
          };
      Engine.time(job, out);
    }
  }

  private static void answer(SparkSession spark, String sql, String in, String out)
      throws IOException {
    // Reading a schema costs a job, so only the tables that the query names are defined.
    for (String table : TABLE.matcher(sql).results().map(MatchResult::group).distinct().toList()) {
      spark.read().parquet(in + "/" + table).createOrReplaceTempView(table);
    }
    List<String> lines = spark.sql(sql).collectAsList().stream().map(TpchBench::line).toList();
    Engine.save(lines, out);
  }

  private static String line(Row row) {
    return IntStream.range(0, row.size())
        .mapToObj(i -> Objects.toString(row.get(i), ""))
        .collect(Collectors.joining("|"));
  }
}
