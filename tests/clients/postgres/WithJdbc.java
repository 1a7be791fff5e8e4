import java.sql.*;

public class WithJdbc {
  static void print(ResultSet rows) throws SQLException {
    while (rows.next()) {
      for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
        System.out.print(rows.getString(i) + " ");
      }
      System.out.println();
    }
  }

  public static void read(Connection link) throws SQLException {
    link.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
    link.setReadOnly(true);
    link.setSchema("public");
    link.setClientInfo("ApplicationName", "reports");
    System.out.println(link.isValid(60) + link.getSchema() + link.getTransactionIsolation());
    link.setAutoCommit(false);
    PreparedStatement query = link.prepareStatement("select * from orders where amount > ?");
    query.setFetchSize(3);
    for (int round = 0; round < 7; round++) { // the fifth is prepared on the server
      query.setInt(1, round * 30);
      print(query.executeQuery());
    }
    System.out.println(query.getMetaData().isNullable(1) + query.getMetaData().getColumnTypeName(5));
    link.commit();

    DatabaseMetaData about = link.getMetaData();
    System.out.println(about.getSQLKeywords() + about.getMaxColumnNameLength());
    System.out.println(about.getDefaultTransactionIsolation() + " " + about.getMaxColumnsInIndex());
    print(about.getSchemas());
    print(about.getTables(null, "public", "%", null));
    print(about.getColumns(null, "public", "%", "%"));
    print(about.getPrimaryKeys(null, "public", "orders"));
    print(about.getImportedKeys(null, "public", "orders"));
    print(about.getIndexInfo(null, "public", "orders", false, false));
    print(about.getBestRowIdentifier(null, "public", "orders", 0, true));
    print(about.getTablePrivileges(null, "public", "orders"));
    print(about.getColumnPrivileges(null, "public", "orders", "%"));
    print(about.getFunctions(null, "public", "%"));
    print(about.getProcedureColumns(null, "public", "%", "%"));
    print(about.getUDTs(null, "public", "%", null));
    System.out.println(about.getTypeInfo().next());

    CallableStatement call = link.prepareCall("{? = call order_total(?)}");
    call.registerOutParameter(1, Types.NUMERIC);
    call.setInt(2, 3);
    call.execute();
    System.out.println(call.getBigDecimal(1));
  }

  public static void write(Connection link) throws SQLException {
    link.setAutoCommit(false);
    PreparedStatement insert =
        link.prepareStatement(
            "insert into order_items values (?, 'batch', 1)", Statement.RETURN_GENERATED_KEYS);
    for (int number = 0; number < 600; number++) {
      insert.setInt(1, number);
      insert.addBatch();
    }
    System.out.println(insert.executeBatch().length);
    print(insert.getGeneratedKeys());
    Savepoint before = link.setSavepoint();
    link.createStatement().executeUpdate("delete from orders");
    link.rollback(before);
    ResultSet rows =
        link.createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE)
            .executeQuery("select * from orders where order_id = 1");
    rows.next();
    rows.updateString("status", "held");
    rows.updateRow();
    link.commit();
  }

  public static void refused(Connection link) throws SQLException {
    try {
      link.createStatement().executeQuery("select * from employee_compensation");
    } catch (SQLException error) {
      System.out.println(error.getSQLState());
    }
    print(link.createStatement().executeQuery("select count(*) from orders"));
  }

  public static void main(String[] arguments) throws Exception {
    var env = System.getenv();
    String url =
        "jdbc:postgresql://%s:%s/%s"
            .formatted(env.get("PGHOST"), env.get("PGPORT"), env.get("PGDATABASE"));
    try (Connection link = DriverManager.getConnection(url, env.get("PGUSER"), "")) {
      WithJdbc.class.getMethod(arguments[0], Connection.class).invoke(null, link);
    }
  }
}
