package jettywatchdog.worker;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.eclipse.jetty.util.ajax.JSON;

/**
 * Looks at a request a few times as it runs long, on a thread of its own. The evidence is then there
 * before the deadline, and delays neither the 504 nor the kill. A request that is found in start-up
 * work gets that time back.
 */
final class Sampler {
    private static final long START_UP_ALLOWANCE = Duration.ofMinutes(2).toNanos();
    private static final int MOST_SAMPLES = 4;

    /** The shares of its limit at which a request is looked at. The last look is at all threads. */
    private static final double[] LOOKS = {0.25, 0.5, 0.75, 0.9};

    /** What has been seen of one request. */
    static final class Trace {
        final List<Sample> samples = new CopyOnWriteArrayList<>();
        volatile JSON.Literal scene;

        private volatile long due;
        private volatile long refunded;
        private volatile Sample longest;

        // Only the sampler's thread uses these.
        private final Map<List<StackTraceElement>, Long> timeByStack = new LinkedHashMap<>();
        private long lastLook;
        private Scene.Baseline baseline;

        /** The sample that stands for most of the request's time, or null. */
        Sample longest() {
            return longest;
        }
    }

    private final Executor thread =
            Executors.newSingleThreadExecutor(Thread.ofPlatform().name("watchdog-sampler").daemon().factory());
    private final long slow;
    private final BiConsumer<TimedRequest, NativeThread> nearDeadline;
    private long startUpSeenAt = System.nanoTime() - Durations.OFF.toNanos();

    /** @param nearDeadline is told of each request at its last look */
    Sampler(Duration slow, BiConsumer<TimedRequest, NativeThread> nearDeadline) {
        this.nearDeadline = nearDeadline;
        this.slow = slow.toNanos();
    }

    /** On the clock's thread. */
    void consider(TimedRequest request) {
        Trace trace = request.trace;
        if (request.used() < (trace == null ? nextLook(request, 0) : trace.due)) return;
        if (trace == null) request.trace = new Trace();
        request.trace.due = Long.MAX_VALUE;
        thread.execute(() -> look(request, request.trace));
    }

    private long nextLook(TimedRequest request, long used) {
        if (request.limit().equals(Durations.OFF)) return Long.MAX_VALUE;
        // A slow request is seen just before it counts as one, and then ever more rarely.
        long next = Math.max((long) (slow * 0.8), used + used / 2);
        for (double share : LOOKS) {
            long look = (long) (request.limit().toNanos() * share);
            if (look > used) return Math.min(next, look);
        }
        return next;
    }

    private void look(TimedRequest request, Trace trace) {
        NativeThread working = request.workingThread();
        Sample sample = working == null ? null : Sample.of(working);
        if (sample == null || request.workingThread() != working) {
            trace.due = 0;
            return;
        }
        long used = request.used();
        long since = used - trace.lastLook;
        if (trace.refunded < START_UP_ALLOWANCE && isStartUp(sample, since)) {
            trace.refunded += since;
            request.refund(since);
        } else {
            trace.lastLook = used;
            keep(trace, sample, since);
            if (trace.baseline == null) trace.baseline = Scene.Baseline.of(working.thread);
            if (used >= request.limit().toNanos() * LOOKS[LOOKS.length - 1]) {
                trace.scene = new JSON.Literal(new JSON().toJSON(Scene.around(trace.baseline).toJson(request.application())));
                nearDeadline.accept(request, working);
            }
        }
        trace.due = nextLook(request, trace.lastLook);
    }

    /** Others that need the same page or class wait for the thread that prepares it. */
    private boolean isStartUp(Sample sample, long period) {
        long now = System.nanoTime();
        if (!sample.isStartingUp()) return sample.waitsForALock() && now - startUpSeenAt < period * 3 / 2;
        startUpSeenAt = now;
        return true;
    }

    private static void keep(Trace trace, Sample sample, long period) {
        if (trace.samples.size() == MOST_SAMPLES) trace.samples.removeFirst();
        trace.samples.add(sample);
        long time = trace.timeByStack.merge(sample.stack(), period, Long::sum);
        if (trace.longest == null || time >= trace.timeByStack.get(trace.longest.stack())) trace.longest = sample;
    }
}
