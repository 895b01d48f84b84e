package jettywatchdog.worker;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.evidence.Overrun;
import jettywatchdog.worker.evidence.Standing;
import jettywatchdog.worker.report.Notices;

/**
 * Breaks the cycle in which each new worker dies of the application's own lazy start-up, which no
 * stack tells from a hang. The sidecar names the places where first requests keep overrunning. A first
 * request there still gets its 504, but the worker waits to see whether it ends.
 */
final class WarmUp {
    private static final Duration SHORTEST_CHANCE = Duration.ofSeconds(15);
    private static final Duration LONGEST_CHANCE = Duration.ofMinutes(10);
    private static final Duration POLL = Duration.ofMillis(50);

    /** By the hash of a path. A collision only makes an old worker look as warm as it is. */
    private final boolean[] warm = new boolean[1 << 14];
    private final BiConsumer<TimedRequest, Overrun> onHang;
    private final Consumer<TimedRequest> onEnd;
    private final Notices notices;
    private volatile Set<String> places = Set.of();

    /** The runaways that may yet end. Guarded by this. */
    private final Map<TimedRequest, Overrun> waitedFor = new LinkedHashMap<>();

    WarmUp(Notices notices, BiConsumer<TimedRequest, Overrun> onHang, Consumer<TimedRequest> onEnd) {
        this.notices = notices;
        this.onHang = onHang;
        this.onEnd = onEnd;
    }

    /** @param methods like {@code com.shop.Catalogue.load} */
    void suspect(Set<String> methods) {
        places = methods;
    }

    void finished(TimedRequest request) {
        warm[index(request)] = true;
    }

    Standing standingOf(TimedRequest request) {
        return warm[index(request)] ? Standing.WARM : Standing.COLD;
    }

    private int index(TimedRequest request) {
        return request.path().hashCode() & (warm.length - 1);
    }

    /** Returns true if the worker is not dead yet. Others may be waiting for the first one's lock. */
    synchronized boolean givesAChance(TimedRequest request, Overrun overrun) {
        boolean suspected = overrun.standing() == Standing.COLD
                && overrun.last().stack().stream().anyMatch(frame -> places.contains(frame.getClassName() + "." + frame.getMethodName()));
        if (!suspected && (waitedFor.isEmpty() || !overrun.last().waitsForALock())) return false;
        if (waitedFor.isEmpty()) Thread.ofPlatform().name("watchdog-warm-up").daemon().start(() -> await(overrun));
        waitedFor.put(request, suspected ? overrun.afterItsChance() : overrun);
        return true;
    }

    private void await(Overrun first) {
        long began = System.nanoTime();
        long chance = Math.clamp(5 * first.limit().toNanos(), SHORTEST_CHANCE.toNanos(), LONGEST_CHANCE.toNanos());
        while (!releaseIfAllHaveEnded()) {
            if (System.nanoTime() - began > chance && reportHangs()) return;
            LockSupport.parkNanos(POLL.toNanos());
        }
        notices.remark("is kept: its first %s ran past the limit, but ended %.1fs later. Give that path more time in TIME_LIMITS."
                .formatted(first.request(), (System.nanoTime() - began) / 1e9));
    }

    private synchronized boolean releaseIfAllHaveEnded() {
        if (!waitedFor.keySet().stream().allMatch(TimedRequest::isClosed)) return false;
        waitedFor.keySet().forEach(onEnd);
        waitedFor.clear();
        return true;
    }

    private synchronized boolean reportHangs() {
        List<TimedRequest> hanging = waitedFor.keySet().stream().filter(request -> !request.isClosed()).toList();
        hanging.forEach(request -> onHang.accept(request, waitedFor.get(request)));
        return !hanging.isEmpty();
    }
}
