package jettywatchdog.worker;

import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/** What a worker says about itself. */
final class Status {
    /** A worker only ever moves down this list. */
    enum Phase { STARTING, READY, DRAINING }

    /** Names this run of the container, so that its flag does not condemn the next one. */
    final UUID run = UUID.randomUUID();
    final String container;

    private Phase phase = Phase.STARTING;
    private Overrun overrun;
    private long overruns;
    private long version;

    Status(String container) {
        this.container = container;
    }

    /** Returns the phase before. */
    synchronized Phase advance(Phase next) {
        Phase before = phase;
        if (next.compareTo(phase) > 0) phase = next;
        changed();
        return before;
    }

    /** The first, which made this worker dead. Null until then. */
    synchronized Overrun overrun() {
        return overrun;
    }

    synchronized void flagDead(Overrun cause) {
        if (overrun == null) overrun = cause;
        countOverrun();
    }

    synchronized void countOverrun() {
        overruns++;
        changed();
    }

    synchronized void changed() {
        version++;
        notifyAll();
    }

    /** Waits until the status is newer than {@code seen}, or for {@code patience}, and returns its version. */
    synchronized long awaitChange(long seen, Duration patience) throws InterruptedException {
        if (version == seen) wait(patience.toMillis());
        return version;
    }

    synchronized Map<String, Object> toJson() {
        return new HashMap<>(Map.of(
                "container", container,
                "run", run.toString(),
                "phase", phase.name().toLowerCase(Locale.ROOT),
                "overruns", overruns,
                "version", Release.CURRENT.version()));
    }
}
