package jettywatchdog.worker.session;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import jettywatchdog.worker.clock.NativeThread;
import jettywatchdog.worker.support.Database;
import org.eclipse.jetty.util.IO;
import org.eclipse.jetty.util.thread.Scheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The table {@code sessions}, of which a pool's role sees only its own rows. After one failure, every
 * call fails at once until {@link #recover} succeeds. No call's time counts against a request.
 */
class SessionTable {
    private static final Logger LOG = LoggerFactory.getLogger(SessionTable.class);
    private static final Duration TIMEOUT = Duration.ofSeconds(2);
    private static final int CONNECTIONS = 4;

    /** Which copy of a session wrote a row, and the number of that write. */
    record Stamp(long writer, long version) {}

    /** @param data null if the row has one of the stamps that the reader knows */
    record Row(Stamp stamp, long expires, byte[] data) {}

    static final class UnavailableException extends Exception {
        private static final long serialVersionUID = 1;
    }

    private interface Reading<T> {
        T from(PreparedStatement executed) throws SQLException;
    }

    private final Semaphore permits = new Semaphore(CONNECTIONS, true);
    private final Deque<Connection> idle = new ConcurrentLinkedDeque<>();
    private final Scheduler scheduler;
    private volatile boolean down;

    SessionTable(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    /** Returns null if there is no row. */
    Row read(String key, long writer, Stamp base) throws UnavailableException {
        return call(
                "select writer, version, expires, case when writer <> ? and (writer, version) <> (?, ?) then data end"
                        + " from sessions where key = ?",
                statement -> {
                    ResultSet row = statement.getResultSet();
                    return row.next() ? new Row(new Stamp(row.getLong(1), row.getLong(2)), row.getLong(3), row.getBytes(4)) : null;
                },
                writer, base.writer, base.version, key);
    }

    /**
     * Writes only over the row that this copy was loaded from, or over an earlier write of its own, so
     * that a stale copy replaces nothing. Returns whether it did.
     *
     * @param create false once a row has existed: if that is gone, the user has logged out
     */
    boolean write(String key, Stamp stamp, Stamp base, long expires, byte[] data, boolean create) throws UnavailableException {
        String guard = "(sessions.writer = ? and sessions.version <= ? or (sessions.writer, sessions.version) = (?, ?))";
        String sql = create
                ? "insert into sessions (writer, version, expires, data, key) values (?, ?, ?, ?, ?) on conflict (owner, key) do update"
                        + " set (writer, version, expires, data) = (excluded.writer, excluded.version, excluded.expires, excluded.data) where " + guard
                : "update sessions set (writer, version, expires, data) = (?, ?, ?, ?) where key = ? and " + guard;
        return call(sql, statement -> statement.getUpdateCount() == 1,
                stamp.writer, stamp.version, expires, data, key, stamp.writer, stamp.version, base.writer, base.version);
    }

    void renew(String key, long expires) throws UnavailableException {
        call("update sessions set expires = greatest(expires, ?) where key = ?", PreparedStatement::getUpdateCount, expires, key);
    }

    void delete(String key) throws UnavailableException {
        call("delete from sessions where key = ?", PreparedStatement::getUpdateCount, key);
    }

    boolean isDown() {
        return down;
    }

    void recover() {
        try {
            execute("select from sessions where key = ''", PreparedStatement::getUpdateCount);
            if (down) LOG.info("Sessions are stored in the database");
            down = false;
        } catch (SQLException e) {
            fail(e);
        }
    }

    private void fail(SQLException cause) {
        if (!down) LOG.warn("Sessions stay in this worker's memory until the database answers: {}", cause.toString());
        down = true;
    }

    private <T> T call(String sql, Reading<T> reading, Object... values) throws UnavailableException {
        return NativeThread.offTheClock(() -> {
            permits.acquireUninterruptibly();
            try {
                if (!down) return execute(sql, reading, values);
            } catch (SQLException e) {
                fail(e);
            } finally {
                permits.release();
            }
            throw new UnavailableException();
        });
    }

    private <T> T execute(String sql, Reading<T> reading, Object... values) throws SQLException {
        long began = System.nanoTime();
        Connection pooled = idle.pollFirst();
        try {
            if (pooled != null) return execute(pooled, sql, reading, values);
        } catch (SQLException e) {
            // A quick failure may only mean that the database has restarted. Every statement can be repeated.
            for (Connection stale; (stale = idle.poll()) != null; ) IO.close(stale);
            if (System.nanoTime() - began > TIMEOUT.toNanos() / 2) throw e;
        }
        return execute(Database.connect(TIMEOUT), sql, reading, values);
    }

    private <T> T execute(Connection connection, String sql, Reading<T> reading, Object... values) throws SQLException {
        // The socket's timeout covers only reads, and a large write to a frozen server blocks too.
        Scheduler.Task deadline = scheduler.schedule(() -> abort(connection), TIMEOUT);
        T result;
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) statement.setObject(i + 1, values[i]);
            statement.execute();
            result = reading.from(statement);
        } catch (SQLException e) {
            abort(connection);
            throw e;
        } finally {
            deadline.cancel();
        }
        idle.addFirst(connection);
        return result;
    }

    private static void abort(Connection connection) {
        try {
            connection.abort(Runnable::run);
        } catch (SQLException e) {
            LOG.debug("Cannot abort a connection", e);
        }
    }
}
