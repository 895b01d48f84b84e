package jettywatchdog.worker.evidence;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import jettywatchdog.worker.support.Json;
import org.eclipse.jetty.server.Context;

/**
 * All threads, and the load on the JVM, when a request is about to overrun.
 *
 * @param cpuShare of one core, that the request's thread has used since the baseline
 * @param gcShare of the time since the baseline, that went to collecting garbage
 */
public record ThreadDump(long thread, double cpuShare, double gcShare, AllThreads all) {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final int MOST_FRAMES = 200;
    private static final int LONGEST_DUMP = 100_000;
    private static final int LONGEST_CHAIN = 6;

    /** A dump stops every thread, so requests that near their limits together share one. */
    private static final long DUMP_LASTS = Duration.ofMillis(100).toNanos();
    private static AllThreads latest;

    record AllThreads(List<ThreadInfo> threads, String text, long time) {}

    record Baseline(long thread, long time, long cpu, long gc) {
        static Baseline of(Thread thread) {
            return of(thread.threadId());
        }

        private static Baseline of(long thread) {
            long gc = ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionTime).sum();
            return new Baseline(thread, System.nanoTime(), THREADS.getThreadCpuTime(thread), gc * 1_000_000);
        }
    }

    static synchronized ThreadDump since(Baseline before) {
        Baseline now = Baseline.of(before.thread);
        if (latest == null || now.time - latest.time > DUMP_LASTS) {
            // Listing the locks that each thread holds would walk the heap. Their owners come free.
            List<ThreadInfo> threads = List.of(THREADS.dumpAllThreads(false, false, MOST_FRAMES));
            latest = new AllThreads(threads, text(threads), System.nanoTime());
        }
        double period = Math.max(1, now.time - before.time);
        return new ThreadDump(before.thread, (now.cpu - before.cpu) / period, (now.gc - before.gc) / period, latest);
    }

    Map<String, Object> toJson(Context application) {
        List<Map<String, Object>> waits = chain().stream().map(info -> Map.<String, Object>of(
                "id", info.getThreadId(),
                "name", name(info),
                "lock", Objects.toString(info.getLockName(), ""),
                "holder", info.getLockOwnerId(),
                "stack", Frames.of(Arrays.asList(info.getStackTrace()), application))).toList();
        return Map.of("cpu_share", cpuShare, "gc_share", gcShare, "threads", waits, "dump", new Json.Uncut(all.text));
    }

    /** The request's thread, the one that holds the lock that it waits for, and so on. */
    private List<ThreadInfo> chain() {
        Map<Long, ThreadInfo> unseen = all.threads.stream().collect(Collectors.toMap(ThreadInfo::getThreadId, info -> info));
        List<ThreadInfo> chain = new ArrayList<>();
        for (ThreadInfo next = unseen.remove(thread); next != null && chain.size() < LONGEST_CHAIN; next = unseen.remove(next.getLockOwnerId())) {
            chain.add(next);
        }
        return chain;
    }

    /** Threads that are at the same place share one entry. */
    private static String text(List<ThreadInfo> threads) {
        Map<String, List<String>> namesByStack = threads.stream().collect(Collectors.groupingBy(
                ThreadDump::describe, LinkedHashMap::new, Collectors.mapping(info -> '"' + name(info) + '"', Collectors.toList())));
        String text = namesByStack.entrySet().stream()
                .map(entry -> String.join(", ", entry.getValue()) + entry.getKey())
                .collect(Collectors.joining("\n\n"));
        return text.length() > LONGEST_DUMP ? text.substring(0, LONGEST_DUMP) + "\n…" : text;
    }

    private static String describe(ThreadInfo info) {
        String lock = info.getLockOwnerName() == null ? "" : " on " + info.getLockName() + ", held by \"" + name(info.getLockOwnerName()) + '"';
        return " " + info.getThreadState() + lock
                + Frames.of(Arrays.asList(info.getStackTrace()), null).stream().map("\n    at "::concat).collect(Collectors.joining());
    }

    private static String name(ThreadInfo info) {
        return name(info.getThreadName());
    }

    public static String name(String thread) {
        return thread.length() > 200 ? thread.substring(0, 200) + "…" : thread;
    }
}
