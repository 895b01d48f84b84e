package jettywatchdog.worker.evidence;

import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import jettywatchdog.worker.clock.NativeThread;
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.support.Durations;
import jettywatchdog.worker.support.Json;
import org.eclipse.jetty.util.ajax.JSON;

/**
 * Samples a request a few times as it runs long, on a thread of its own. The evidence is then there
 * before the deadline, and delays neither the 504 nor the kill. A request that is found in start-up
 * work gets that time back.
 */
public final class Sampler {
    private static final long START_UP_ALLOWANCE = Duration.ofMinutes(2).toNanos();
    private static final int MOST_SAMPLES = 4;

    /** The shares of its limit at which a request is sampled. The last comes with a thread dump. */
    private static final double[] SHARES = {0.25, 0.5, 0.75, 0.9};

    private final Executor thread =
            Executors.newSingleThreadExecutor(Thread.ofPlatform().name("watchdog-sampler").daemon().factory());
    private final long slow;
    private final BiConsumer<TimedRequest, NativeThread> nearDeadline;
    private long startUpSeenAt = System.nanoTime() - Durations.OFF.toNanos();

    /** @param nearDeadline is told of each request at its last sample */
    public Sampler(Duration slow, BiConsumer<TimedRequest, NativeThread> nearDeadline) {
        this.nearDeadline = nearDeadline;
        this.slow = slow.toNanos();
    }

    /** On the clock's thread. */
    public void consider(TimedRequest request) {
        Trace trace = request.attachment(Trace.class);
        if (request.used() < (trace == null ? nextDue(request, 0) : trace.due)) return;
        if (trace == null) request.attach(trace = new Trace());
        trace.due = Long.MAX_VALUE;
        thread.execute(() -> sample(request, request.attachment(Trace.class)));
    }

    private long nextDue(TimedRequest request, long used) {
        if (request.limit().equals(Durations.OFF)) return Long.MAX_VALUE;
        // A slow request is seen just before it counts as one, and then ever more rarely.
        long next = Math.max((long) (slow * 0.8), used + used / 2);
        for (double share : SHARES) {
            long due = (long) (request.limit().toNanos() * share);
            if (due > used) return Math.min(next, due);
        }
        return next;
    }

    private void sample(TimedRequest request, Trace trace) {
        NativeThread working = request.workingThread();
        Sample sample = working == null ? null : Sample.of(working);
        if (sample == null || request.workingThread() != working) {
            trace.due = 0;
            return;
        }
        long used = request.used();
        long since = used - trace.lastSampled;
        if (trace.refunded < START_UP_ALLOWANCE && isStartUp(sample, since)) {
            trace.refunded += since;
            request.refund(since);
        } else {
            trace.lastSampled = used;
            keep(trace, sample, since);
            if (trace.baseline == null) trace.baseline = ThreadDump.Baseline.of(working.thread);
            if (used >= request.limit().toNanos() * SHARES[SHARES.length - 1]) {
                trace.threadDump = new JSON.Literal(Json.encode(ThreadDump.since(trace.baseline).toJson(request.application())));
                nearDeadline.accept(request, working);
            }
        }
        trace.due = nextDue(request, trace.lastSampled);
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
