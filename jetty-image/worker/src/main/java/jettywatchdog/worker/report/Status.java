package jettywatchdog.worker.report;

import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import jettywatchdog.worker.evidence.Overrun;
import jettywatchdog.worker.support.Release;

/** What a worker says about itself. */
public final class Status {
    /** A worker only ever moves down this list. */
    public enum Phase { STARTING, READY, DRAINING }

    /** Names this run of the container, so that its flag does not count for the next one. */
    final UUID run = UUID.randomUUID();
    final String container;

    private Phase phase = Phase.STARTING;
    private Overrun overrun;
    private long overruns;
    private long version;

    public Status(String container) {
        this.container = container;
    }

    /** Returns the phase before. */
    public synchronized Phase advance(Phase next) {
        Phase before = phase;
        if (next.compareTo(phase) > 0) phase = next;
        changed();
        return before;
    }

    /** The first, which made this worker dead. Null until then. */
    public synchronized Overrun overrun() {
        return overrun;
    }

    public synchronized void flagDead(Overrun cause) {
        if (overrun == null) overrun = cause;
        countOverrun();
    }

    public synchronized void countOverrun() {
        overruns++;
        changed();
    }

    public synchronized void changed() {
        version++;
        notifyAll();
    }

    /** Waits until the status is newer than {@code seen}, or for {@code timeout}, and returns its version. */
    synchronized long awaitChange(long seen, Duration timeout) throws InterruptedException {
        if (version == seen) wait(timeout.toMillis());
        return version;
    }

    public synchronized Map<String, Object> toJson() {
        return new HashMap<>(Map.of(
                "container", container,
                "run", run.toString(),
                "phase", phase.name().toLowerCase(Locale.ROOT),
                "overruns", overruns,
                "version", Release.CURRENT.version()));
    }
}
