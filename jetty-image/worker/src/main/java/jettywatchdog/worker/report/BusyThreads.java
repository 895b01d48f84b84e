package jettywatchdog.worker.report;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import jettywatchdog.worker.support.Threads;

/** Reports a thread of the application's own that burns CPU for minutes. No request's limit covers it. */
public final class BusyThreads {
    private static final Duration PERIOD = Duration.ofSeconds(15);
    private static final int PERIODS = 8;

    /** Well below a whole core, which a thread does not get on a busy host. */
    private static final double SHARE = 0.25;

    private record Use(long cpu, int busyPeriods) {}

    private final Notices notices;
    private final String containerThreads;
    private Map<Long, Use> uses = Map.of();

    /** @param containerThreads how the names of Jetty's threads begin */
    public BusyThreads(Notices notices, String containerThreads) {
        this.notices = notices;
        this.containerThreads = containerThreads;
    }

    public void start() {
        Threads.repeat("watchdog-busy-threads", () -> {
            LockSupport.parkNanos(PERIOD.toNanos());
            check(ManagementFactory.getThreadMXBean());
            return true;
        });
    }

    private void check(ThreadMXBean threads) {
        Map<Long, Use> now = new HashMap<>();
        for (long id : threads.getAllThreadIds()) {
            long cpu = threads.getThreadCpuTime(id);
            Use before = uses.getOrDefault(id, new Use(0, 0));
            boolean busy = before.busyPeriods >= PERIODS || cpu - before.cpu > PERIOD.toNanos() * SHARE;
            Use use = new Use(cpu, busy ? before.busyPeriods + 1 : 0);
            now.put(id, use);
            if (use.busyPeriods == PERIODS) report(threads.getThreadInfo(id, Integer.MAX_VALUE));
        }
        uses = now;
    }

    private void report(ThreadInfo thread) {
        if (thread == null || thread.getThreadName().startsWith(containerThreads) || thread.getThreadName().startsWith("watchdog-")) return;
        notices.busyThread(thread.getThreadName(), List.of(thread.getStackTrace()), PERIOD.multipliedBy(PERIODS));
    }
}
