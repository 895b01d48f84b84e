package jettywatchdog.worker.report;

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
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.evidence.Frames;
import jettywatchdog.worker.evidence.Sample;
import jettywatchdog.worker.evidence.ThreadDump;
import jettywatchdog.worker.evidence.Trace;
import jettywatchdog.worker.support.Durations;
import jettywatchdog.worker.support.Release;
import jettywatchdog.worker.support.Requests;
import org.eclipse.jetty.server.Context;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the sidecar should hear of once, at the next heartbeat. More than fits until then is dropped. */
public final class Notices {
    private static final Logger LOG = LoggerFactory.getLogger(Notices.class);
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
    private final Set<String> remarked = ConcurrentHashMap.newKeySet();
    private final long slow;

    public Notices(Duration slow) {
        this.slow = slow.toNanos();
    }

    /** @param text the rest of a sentence that begins with the worker's name */
    public void remark(String text) {
        if (remarked.size() >= MOST_REMARKS || !remarked.add(text)) return;
        LOG.warn("This worker {}", text);
        queue.offer(() -> Map.of("note", "remark", "text", text));
    }

    void busyThread(String name, List<StackTraceElement> stack, Duration period) {
        queue.offer(() -> Map.of("note", "busy thread", "thread", ThreadDump.name(name), "stack", Frames.of(stack, null),
                "seconds", period.toSeconds(), "packages", Release.CURRENT.packages()));
    }

    public void finished(TimedRequest request) {
        long used = request.used();
        if (used < WORTH_TIMING || request.isRunaway() || request.limit().equals(Durations.OFF)) return;
        if (timings.size() < MOST_TIMINGS) {
            String page = Requests.describe(request.getMethod(), request.getHttpURI().getPath(), null);
            timings.merge(page, new Timing(1, used), Timing::plus);
        }
        Sample sample = Trace.longestOf(request);
        if (used < slow || sample == null) return;
        Map<String, Object> notice = new HashMap<>(Map.of("note", "slow", "request", Requests.describe(request),
                "request_id", Requests.idOf(request), "seconds", used / 1e9, "packages", Release.CURRENT.packages()));
        Context application = request.application();
        queue.offer(() -> {
            notice.putAll(sample.toJson(application));
            return notice;
        });
    }

    List<Map<String, Object>> take() {
        List<Supplier<Map<String, Object>>> queued = new ArrayList<>();
        queue.drainTo(queued);
        List<Map<String, Object>> notices = new ArrayList<>(queued.stream().map(Supplier::get).toList());
        for (String page : List.copyOf(timings.keySet())) {
            Timing timing = timings.remove(page);
            if (timing != null) notices.add(Map.of("note", "timing", "request", page, "count", timing.count, "seconds", timing.longest / 1e9));
        }
        return notices;
    }
}
