package jettywatchdog.worker;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import jettywatchdog.ajp.AjpConnectionFactory;
import jettywatchdog.worker.clock.RequestClock;
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.report.Status;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.component.LifeCycle;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one way for a worker to end: fence, finish the bystanders, stop the applications, halt.
 * Jetty's graceful stop would answer 503 to late requests and wait for the runaway.
 */
final class Drain {
    private static final Logger LOG = LoggerFactory.getLogger(Drain.class);
    private static final Duration POLL = Duration.ofMillis(5);
    private static final int CUT_SHORT = 1;

    /** For the applications' own shutdown code. Beside a runaway, that may wait for a lock in vain. */
    private static final Duration SHUTDOWN_LIMIT = Duration.ofSeconds(10);
    private static final Duration SHUTDOWN_LIMIT_BESIDE_RUNAWAY = Duration.ofSeconds(1);

    private final Status status;
    private final ServerConnector ajp;
    private final RequestClock clock;
    private final Duration limit;
    private final Runnable beforeExit;

    Drain(Status status, ServerConnector ajp, RequestClock clock, Duration limit, Runnable beforeExit) {
        this.limit = limit;
        this.beforeExit = beforeExit;
        this.status = status;
        this.ajp = ajp;
        this.clock = clock;
    }

    /** Returns whether this call began it. The exit status is 0 only if no bystander was cut off. */
    boolean start() {
        Status.Phase before = status.advance(Status.Phase.DRAINING);
        if (before == Status.Phase.DRAINING) return false;
        Thread.ofPlatform().name("watchdog-drain").start(before == Status.Phase.READY ? this::drain : () -> exit(0));
        return true;
    }

    /** For a drain that nobody asked for, and that no SIGKILL will therefore end. */
    void startWithDeadline() {
        try {
            if (start()) Thread.ofPlatform().name("watchdog-halt").start(() -> haltAfter(limit, CUT_SHORT));
        } catch (OutOfMemoryError noThreadLeft) {
            Runtime.getRuntime().halt(CUT_SHORT);
        }
    }

    private void drain() {
        ajp.getConnectionFactory(AjpConnectionFactory.class).fence();
        LOG.info("Draining, with {} requests to finish", clock.bystanders().count());
        // An endless stream would last until SIGKILL, and the shutdown code would never run.
        long streamDeadline = System.nanoTime() + limit.toNanos() - Math.min(SHUTDOWN_LIMIT.toNanos(), limit.toNanos() / 10);
        while (!AjpConnectionFactory.isQuiet(ajp) || clock.bystanders().findAny().isPresent() || hasUnsentBytes()) {
            if (System.nanoTime() - streamDeadline > 0 && onlyStreamsAreLeft()) {
                ajp.getConnectedEndPoints().forEach(EndPoint::close);
                exit(CUT_SHORT);
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
        exit(0);
    }

    private boolean onlyStreamsAreLeft() {
        List<TimedRequest> left = clock.bystanders().toList();
        return !left.isEmpty() && left.stream().allMatch(TimedRequest::isOpenEnded);
    }

    private void exit(int exitStatus) {
        Duration timeout = clock.isRunawayAtWork() ? SHUTDOWN_LIMIT_BESIDE_RUNAWAY : SHUTDOWN_LIMIT;
        Thread.ofPlatform().name("watchdog-halt").start(() -> haltAfter(timeout, exitStatus));
        try {
            beforeExit.run();
            if (clock.isStarted()) LifeCycle.stop(clock);
            // A JVM that exits waits 300 ms for any thread that is in a system call.
            if (ajp.isStarted()) LifeCycle.stop(ajp);
        } finally {
            System.exit(exitStatus);
        }
    }

    private static void haltAfter(Duration limit, int status) {
        try {
            Thread.sleep(limit);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        Runtime.getRuntime().halt(status);
    }

    /**
     * The kernel may still hold megabytes of a finished response for a slow client, and they vanish
     * with the container's network. Java cannot ask a socket about them, but /proc lists them.
     */
    private boolean hasUnsentBytes() {
        String port = ":%04X".formatted(ajp.getLocalPort());
        return Stream.of("/proc/net/tcp", "/proc/net/tcp6")
                .map(Path::of)
                .filter(Files::exists)
                .flatMap(Drain::lines)
                .map(line -> line.strip().split("\\s+"))
                // The columns: number, local address, remote address, state (01: established), unsent:unread.
                .anyMatch(socket -> socket[1].endsWith(port) && socket[3].equals("01") && !socket[4].startsWith("00000000"));
    }

    private static Stream<String> lines(Path table) {
        try {
            return Files.readAllLines(table).stream();
        } catch (IOException e) { // Out of file descriptors, most likely. The drain must still end.
            LOG.warn("Cannot see whether responses have left: {}", e.toString());
            return Stream.empty();
        }
    }
}
