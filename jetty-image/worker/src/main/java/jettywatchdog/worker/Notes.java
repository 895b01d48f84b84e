package jettywatchdog.worker;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Supplier;
import org.eclipse.jetty.server.Context;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the sidecar should hear of once, at the next heartbeat. More than fits until then is dropped. */
final class Notes {
    private static final Logger LOG = LoggerFactory.getLogger(Notes.class);
    private static final long WORTH_TIMING = Duration.ofMillis(100).toNanos();
    private static final int MOST_TIMINGS = 256;
    private static final int MOST_REMARKS = 256;

    private record Timing(long count, long longest) {
        Timing plus(Timing other) {
            return new Timing(count + other.count, Math.max(longest, other.longest));
        }
    }

    private final BlockingQueue<Supplier<Map<String, Object>>> queue = new LinkedBlockingQueue<>(64);
    private final Map<String, Timing> timings = new ConcurrentHashMap<>();
    private final Set<String> told = ConcurrentHashMap.newKeySet();
    private final long slow;

    Notes(Duration slow) {
        this.slow = slow.toNanos();
    }

    /** @param text the rest of a sentence that begins with the worker's name */
    void tell(String text) {
        if (told.size() >= MOST_REMARKS || !told.add(text)) return;
        LOG.warn("This worker {}", text);
        queue.offer(() -> Map.of("note", "remark", "text", text));
    }

    void busyThread(String name, List<StackTraceElement> stack, Duration period) {
        queue.offer(() -> Map.of("note", "busy thread", "thread", Scene.name(name), "stack", Frames.of(stack, null),
                "seconds", period.toSeconds(), "packages", Release.CURRENT.packages()));
    }

    void finished(TimedRequest request) {
        long used = request.used();
        if (used < WORTH_TIMING || request.isRunaway() || request.limit().equals(Durations.OFF)) return;
        if (timings.size() < MOST_TIMINGS) {
            String page = Overrun.describe(request.getMethod(), request.getHttpURI().getPath(), null);
            timings.merge(page, new Timing(1, used), Timing::plus);
        }
        Sample sample = request.trace == null ? null : request.trace.longest();
        if (used < slow || sample == null) return;
        Map<String, Object> note = new HashMap<>(Map.of("note", "slow", "request", Overrun.describe(request),
                "request_id", ErrorPage.idOf(request), "seconds", used / 1e9, "packages", Release.CURRENT.packages()));
        Context application = request.application();
        queue.offer(() -> {
            note.putAll(sample.toJson(application));
            return note;
        });
    }

    List<Map<String, Object>> take() {
        List<Supplier<Map<String, Object>>> queued = new ArrayList<>();
        queue.drainTo(queued);
        List<Map<String, Object>> notes = new ArrayList<>(queued.stream().map(Supplier::get).toList());
        for (String page : List.copyOf(timings.keySet())) {
            Timing timing = timings.remove(page);
            if (timing != null) notes.add(Map.of("note", "timing", "request", page, "count", timing.count, "seconds", timing.longest / 1e9));
        }
        return notes;
    }
}
