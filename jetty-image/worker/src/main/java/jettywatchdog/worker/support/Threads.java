package jettywatchdog.worker.support;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The worker's own long-lived threads. Nothing would notice that one had ended. */
public final class Threads {
    private static final Logger LOG = LoggerFactory.getLogger(Threads.class);
    private static final Duration AFTER_A_FAILURE = Duration.ofMillis(500);

    private Threads() {}

    /** Runs {@code step} on a new thread until it returns false, whatever it throws. */
    public static Thread repeat(String name, BooleanSupplier step) {
        return Thread.ofPlatform().name(name).daemon().start(() -> {
            for (boolean again = true; again; ) {
                Thread.interrupted(); // Some applications interrupt every thread, which would end every wait at once.
                try {
                    again = step.getAsBoolean();
                } catch (RuntimeException | Error e) {
                    warn("The thread " + name + " failed, and goes on", e);
                    LockSupport.parkNanos(AFTER_A_FAILURE.toNanos());
                }
            }
        });
    }

    /** Never throws. */
    public static void warn(String message, Throwable failure) {
        try {
            LOG.warn(message, failure);
        } catch (RuntimeException | Error e) {
            // The log can fail for the same reason, such as a lack of memory.
        }
    }
}
