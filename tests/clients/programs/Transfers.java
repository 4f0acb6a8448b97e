import java.sql.*;
import java.util.*;
import java.util.concurrent.*;

/** Eight threads make transfers over a pool of eight connections. None may fail. Takes a JDBC URL. */
public class Transfers {
    static final int THREADS = 8, EACH = 10, ACCOUNTS = 10;

    public static void main(String[] args) throws Exception {
        BlockingQueue<Connection> pool = new ArrayBlockingQueue<>(THREADS);
        for (int i = 0; i < THREADS; i++) {
            Connection conn = DriverManager.getConnection(args[0] + "&useServerPrepStmts=" + (i % 2 == 0));
            if (conn.getTransactionIsolation() != Connection.TRANSACTION_REPEATABLE_READ) {
                throw new AssertionError("isolation " + conn.getTransactionIsolation());
            }
            conn.setAutoCommit(false);
            pool.add(conn);
        }
        List<Callable<Void>> workers = new ArrayList<>();
        for (int seed = 0; seed < THREADS; seed++) {
            Random random = new Random(seed);
            workers.add(() -> {
                for (int i = 0; i < EACH; i++) {
                    Connection conn = pool.take();
                    int from = random.nextInt(ACCOUNTS);
                    try {
                        transfer(conn, from, (from + 1 + random.nextInt(ACCOUNTS - 1)) % ACCOUNTS, 1 + random.nextInt(9));
                    } finally {
                        conn.rollback();
                        pool.put(conn);
                    }
                }
                return null;
            });
        }
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        try {
            for (Future<Void> each : threads.invokeAll(workers)) each.get();
        } finally {
            threads.shutdown();
        }
    }

    /** Reads, computes and writes back, so a lock that does not hold loses money. */
    static void transfer(Connection conn, int from, int to, int amount) throws SQLException {
        try (PreparedStatement read = conn.prepareStatement("SELECT balance FROM account WHERE id = ? FOR UPDATE");
                PreparedStatement write = conn.prepareStatement("UPDATE account SET balance = ? WHERE id = ?");
                PreparedStatement note = conn.prepareStatement("INSERT INTO transfer (source, target, amount) VALUES (?, ?, ?)")) {
            for (int id : new int[] {Math.min(from, to), Math.max(from, to)}) {
                read.setInt(1, id);
                ResultSet row = read.executeQuery();
                row.next();
                write.setInt(1, row.getInt(1) + (id == to ? amount : -amount));
                write.setInt(2, id);
                write.executeUpdate();
            }
            note.setInt(1, from);
            note.setInt(2, to);
            note.setInt(3, amount);
            note.executeUpdate();
            conn.commit();
        }
    }
}
