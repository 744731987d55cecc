import java.sql.DriverManager;

/** Prints the milliseconds that getColumns takes for the schema public, and its row count. */
class GetColumns {
    public static void main(String[] arguments) throws Exception {
        String user = System.getenv("PGUSER"), password = System.getenv("PGPASSWORD");
        try (var connection = DriverManager.getConnection(arguments[0], user, password)) {
            long start = System.nanoTime();
            int count = 0;
            try (var columns = connection.getMetaData().getColumns(null, "public", "%", "%")) {
                while (columns.next()) count++;
            }
            System.out.println((System.nanoTime() - start) / 1e6 + " " + count);
        }
    }
}
