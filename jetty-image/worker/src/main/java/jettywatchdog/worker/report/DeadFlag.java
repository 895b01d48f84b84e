package jettywatchdog.worker.report;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import jettywatchdog.worker.evidence.Overrun;
import jettywatchdog.worker.support.Database;
import jettywatchdog.worker.support.Json;
import jettywatchdog.worker.support.Threads;
import org.eclipse.jetty.util.IO;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Marks this worker dead in PostgreSQL, on a thread and a connection of its own, until that works. */
public final class DeadFlag {
    private static final Logger LOG = LoggerFactory.getLogger(DeadFlag.class);
    private static final Duration TIMEOUT = Duration.ofSeconds(5);
    private static final Duration QUIET_AFTER_START = Duration.ofSeconds(2);
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final BlockingQueue<Overrun> first = new LinkedBlockingQueue<>(1);
    private final Status status;
    private Connection connection;
    private Overrun raised;

    public DeadFlag(Status status) {
        this.status = status;
    }

    public void start() {
        Threads.repeat("watchdog-flag", () -> {
            try {
                if (raised == null) raised = awaitOverrun();
                store(raised);
                return false;
            } catch (InterruptedException e) {
                return true;
            }
        });
    }

    public void raise(Overrun overrun) {
        first.offer(overrun);
    }

    /** Connects beforehand, since loading the driver beside a runaway takes most of a second. */
    private Overrun awaitOverrun() throws InterruptedException {
        Overrun early = first.poll(QUIET_AFTER_START.toMillis(), TimeUnit.MILLISECONDS);
        if (early != null) return early;
        try {
            connect();
        } catch (SQLException e) {
            LOG.debug("The database is not there yet", e);
        }
        return first.take();
    }

    private void store(Overrun overrun) throws InterruptedException {
        LOG.warn("This worker is dead: {} (request {}) ran past its limit", overrun.request(), overrun.requestId());
        for (int failures = 0; ; failures++) {
            try (PreparedStatement flag = connect().prepareStatement("select flag_dead(?::uuid, ?, ?::jsonb)")) {
                flag.setString(1, status.run.toString());
                flag.setString(2, status.container);
                flag.setString(3, Json.encode(overrun.toJson()));
                flag.execute();
                return;
            } catch (SQLException e) {
                IO.close(connection);
                connection = null;
                // The first failure may only mean that the idle connection had gone stale.
                if (failures == 1) LOG.warn("Cannot store the dead flag, and will keep trying: {}", e.toString());
                if (failures > 0) Thread.sleep(RETRY);
            }
        }
    }

    private Connection connect() throws SQLException {
        if (connection == null) connection = Database.connect(TIMEOUT);
        return connection;
    }
}
