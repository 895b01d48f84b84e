package jettywatchdog.worker;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import jettywatchdog.worker.report.Notices;

/** How much this worker has done, and whether that makes it due for recycling. The sidecar picks the moment. */
final class Recycling {
    record Bounds(Duration age, long requests, long bytes) {}

    private final long began = System.nanoTime();
    private final LongAdder served = new LongAdder();
    private final Bounds bounds;
    private final Notices notices;

    /** Workers that started together drift apart, by up to a tenth each time. */
    private final double share = 1 - Math.random() / 10;

    private volatile boolean watchesMemory;
    private volatile String due;

    Recycling(Bounds bounds, Notices notices) {
        this.bounds = bounds;
        this.notices = notices;
    }

    void started() {
        if (bounds.bytes == Long.MAX_VALUE) return;
        watchesMemory = residentBytes() < bounds.bytes;
        if (!watchesMemory) notices.remark("is above RECYCLE_MEMORY from its start, so it is not recycled by memory. Raise the setting.");
    }

    void finished() {
        served.increment();
    }

    Map<String, Object> toJson() {
        Duration age = Duration.ofNanos(System.nanoTime() - began);
        long requests = served.sum();
        if (due == null) due = reason(age, requests);
        return Map.of("age", age.toSeconds(), "served", requests, "worn", due == null ? "" : due);
    }

    private String reason(Duration age, long requests) {
        if (age.toNanos() >= bounds.age.toNanos() * share) return "it is " + age.toSeconds() + "s old (RECYCLE_AGE)";
        if (requests >= bounds.requests * share) return "it has served " + requests + " requests (RECYCLE_REQUESTS)";
        long bytes = watchesMemory ? residentBytes() : 0;
        return bytes >= bounds.bytes ? "it takes " + (bytes >> 20) + " MiB (RECYCLE_MEMORY)" : null;
    }

    private static long residentBytes() {
        try {
            String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(each -> each.startsWith("VmRSS:")).findAny().orElseThrow();
            return Long.parseLong(line.replaceAll("\\D", "")) << 10;
        } catch (IOException outOfDescriptors) {
            return 0;
        }
    }
}
