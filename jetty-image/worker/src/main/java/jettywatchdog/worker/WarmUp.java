package jettywatchdog.worker;

import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import jettywatchdog.worker.clock.TimedRequest;
import jettywatchdog.worker.evidence.Overrun;
import jettywatchdog.worker.evidence.Standing;
import jettywatchdog.worker.report.Notices;
import jettywatchdog.worker.support.Threads;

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

    private record Chance(Overrun overrun, Set<String> places) {}

    /** The runaways that may yet end. Guarded by this. */
    private final Map<TimedRequest, Chance> waitedFor = new LinkedHashMap<>();

    /** When a runaway first ended at each place, by {@link System#nanoTime}. Guarded by this. */
    private final Map<String, Long> startedUp = new HashMap<>();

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

    /** Returns the overrun that makes this worker dead, or null if that has to wait. */
    synchronized Overrun judge(TimedRequest request, Overrun overrun) {
        Set<String> suspected = overrun.last().stack().stream()
                .map(frame -> frame.getClassName() + "." + frame.getMethodName())
                .filter(method -> overrun.standing() == Standing.COLD && places.contains(method))
                .collect(Collectors.toSet());
        // Others may be waiting for the first one's lock.
        if (suspected.isEmpty() && (waitedFor.isEmpty() || !overrun.last().waitsForALock())) return overrun;
        Overrun ifItHangs = suspected.isEmpty() ? overrun : overrun.afterItsChance();
        // A start-up happens once in a JVM, however many paths lead to it.
        if (!suspected.isEmpty() && suspected.stream().allMatch(place -> hadStartedUp(place, request))) return ifItHangs;
        if (waitedFor.isEmpty()) await(overrun);
        waitedFor.put(request, new Chance(ifItHangs, suspected));
        return null;
    }

    private boolean hadStartedUp(String place, TimedRequest request) {
        return startedUp.containsKey(place) && request.begin() - startedUp.get(place) > 0;
    }

    private void await(Overrun first) {
        long began = System.nanoTime();
        long chance = Math.clamp(5 * first.limit().toNanos(), SHORTEST_CHANCE.toNanos(), LONGEST_CHANCE.toNanos());
        Threads.repeat("watchdog-warm-up", () -> {
            LockSupport.parkNanos(POLL.toNanos());
            if (!releaseIfAllHaveEnded()) return System.nanoTime() - began <= chance || !reportHangs();
            notices.remark("is kept: its first %s ran past the limit, but ended %.1fs later. Give that path more time in TIME_LIMITS."
                    .formatted(first.request(), (System.nanoTime() - began) / 1e9));
            return false;
        });
    }

    private synchronized boolean releaseIfAllHaveEnded() {
        waitedFor.forEach((request, chance) -> {
            if (request.isClosed()) chance.places.forEach(place -> startedUp.putIfAbsent(place, System.nanoTime()));
        });
        if (!waitedFor.keySet().stream().allMatch(TimedRequest::isClosed)) return false;
        waitedFor.keySet().forEach(onEnd);
        waitedFor.clear();
        return true;
    }

    private synchronized boolean reportHangs() {
        List<TimedRequest> hanging = waitedFor.keySet().stream().filter(request -> !request.isClosed()).toList();
        hanging.forEach(request -> onHang.accept(request, waitedFor.get(request).overrun));
        return !hanging.isEmpty();
    }
}
