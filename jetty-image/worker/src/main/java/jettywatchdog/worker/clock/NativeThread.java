package jettywatchdog.worker.clock;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread with the id that Linux gave it, which only the thread itself can find out. */
public final class NativeThread {
    private static final Logger LOG = LoggerFactory.getLogger(NativeThread.class);
    private static final ThreadLocal<NativeThread> CURRENT = ThreadLocal.withInitial(NativeThread::new);
    private static final Executor DEMOTIONS =
            Executors.newSingleThreadExecutor(Thread.ofPlatform().name("watchdog-demote").daemon().factory());

    public final Thread thread = Thread.currentThread();
    private final String id;
    private volatile boolean offTheClock;
    private volatile boolean demoted;
    private int scopes; // Only the thread itself uses it.

    private NativeThread() {
        try {
            id = Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName().toString();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static NativeThread current() {
        return CURRENT.get();
    }

    public interface Wait<T, E extends Exception> {
        T run() throws E;
    }

    /** For a wait that is the worker's own doing, and that no request should pay for. */
    public static <T, E extends Exception> T offTheClock(Wait<T, E> wait) throws E {
        NativeThread current = current();
        current.offTheClock = true;
        try {
            return wait.run();
        } finally {
            current.offTheClock = false;
        }
    }

    boolean isOffTheClock() {
        return offTheClock;
    }

    boolean isParked() {
        Thread.State state = thread.getState();
        return state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING;
    }

    /** By Linux's account. To Java, a thread that is blocked in native code is runnable. */
    public boolean wantsCpu() {
        try {
            return Files.readString(Path.of("/proc/self/task", id, "status"), ISO_8859_1).contains("State:\tR");
        } catch (IOException ended) {
            return false;
        }
    }

    void enter() {
        scopes++;
    }

    void exit() {
        scopes--;
    }

    void markDemoted() {
        demoted = true;
    }

    /**
     * Whether Jetty's pool is about to get it back at idle priority. Raising that takes a capability,
     * and the pool has no way to end one thread, so it must never return.
     */
    boolean mustRetire() {
        return demoted && scopes == 0
                && Arrays.stream(thread.getStackTrace()).anyMatch(frame -> frame.getClassName().equals(QueuedThreadPool.class.getName()));
    }

    /** Java's own priorities do nothing on Linux. */
    void demote(BooleanSupplier isStillDue) {
        DEMOTIONS.execute(() -> {
            try {
                if (usesCpu() && isStillDue.getAsBoolean()) new ProcessBuilder("chrt", "--idle", "--pid", "0", id).inheritIO().start().waitFor();
            } catch (IOException | InterruptedException e) {
                LOG.warn("Cannot lower the priority of a runaway: {}", e.toString());
            }
        });
    }

    /** A demotion cannot be undone, and a thread that only waits may well come back to serve others. */
    private boolean usesCpu() throws InterruptedException {
        for (int check = 0; check < 10; check++) {
            Thread.sleep(2);
            if (wantsCpu()) return true;
        }
        return false;
    }
}
