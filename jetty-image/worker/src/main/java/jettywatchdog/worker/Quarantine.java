package jettywatchdog.worker;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.DoubleSupplier;

/**
 * Which requests are refused because they keep overrunning. The rules live here, so that they hold
 * without a sidecar. The sidecar carries entries between workers, and the higher version wins.
 *
 * <p>Times are seconds on this JVM's monotonic clock, and travel as distances from now.
 */
final class Quarantine {
    static final int MOST_ENTRIES = 256;

    private static final int FIRST_PAUSE = 30;
    private static final int LONGEST_PAUSE = 900;
    private static final int FORGET_AFTER = 3600;

    /** Requests with a body may differ in nothing else, as with SOAP, so one overrun proves little. */
    private static final int STRIKES_WITH_BODY = 3;

    /**
     * @param strikes overruns since the last success
     * @param pause zero unless the request is in quarantine
     * @param due when the next trial may start, or else when the entry last changed
     */
    private record Entry(long version, String request, int strikes, int pause, double due, boolean onTrial) {}

    private final Map<String, Entry> entries = new ConcurrentHashMap<>();
    private final DoubleSupplier clock;
    private final double limit;
    private final Runnable onChange;
    private volatile long changes;

    Quarantine(DoubleSupplier clock, double limit, Runnable onChange) {
        this.clock = clock;
        this.limit = limit;
        this.onChange = onChange;
    }

    boolean isEmpty() {
        return entries.isEmpty();
    }

    /** Whether the outcome of such a request matters. */
    boolean watches(String key) {
        Entry entry = entries.get(key);
        return entry != null && entry.strikes > 0;
    }

    /** Returns 0 to let the request in, or else the seconds until it is worth repeating. */
    synchronized long admit(String key) {
        Entry entry = entries.get(key);
        if (entry == null || entry.pause == 0) return 0;
        double wait = entry.due - clock.getAsDouble();
        if (wait > 0) return (long) Math.ceil(wait);
        // The trial. If its worker dies without a verdict, another is due after one more pause.
        update(key, entry.request, entry.strikes, entry.pause, limit + entry.pause, true);
        return 0;
    }

    synchronized void overran(String key, String request, boolean hasBody) {
        Entry entry = entries.getOrDefault(key, new Entry(0, request, 0, 0, 0, false));
        if (entry.pause > 0 && !entry.onTrial) return; // It was let in before the quarantine began.
        int strikes = entry.strikes + 1;
        int pause = entry.onTrial ? Math.min(2 * entry.pause, LONGEST_PAUSE)
                : hasBody && strikes < STRIKES_WITH_BODY ? 0
                : FIRST_PAUSE;
        update(key, request, strikes, pause, pause, false);
    }

    synchronized void succeeded(String key) {
        // The entry stays, with a new version, or the other workers' copies would bring it back.
        if (watches(key)) update(key, entries.get(key).request, 0, 0, 0, false);
    }

    private void update(String key, String request, int strikes, int pause, double dueIn, boolean onTrial) {
        long before = entries.containsKey(key) ? entries.get(key).version : 0;
        // The random low bits decide between two workers that change an entry in the same moment.
        long version = (before | 0xFFFF) + 1 + ThreadLocalRandom.current().nextInt(0x10000);
        entries.put(key, new Entry(version, request, strikes, pause, clock.getAsDouble() + dueIn, onTrial));
        changes++;
        forget();
        onChange.run();
    }

    /** Counts this worker's own changes. What it only heard of, it need not pass on at once. */
    long changes() {
        return changes;
    }

    synchronized void forget() {
        double now = clock.getAsDouble();
        entries.values().removeIf(entry -> entry.due < now - FORGET_AFTER);
        if (entries.size() <= MOST_ENTRIES) return;
        entries.entrySet().stream()
                .sorted(Comparator.comparingDouble(each -> -each.getValue().due))
                .skip(MOST_ENTRIES)
                .forEach(each -> entries.remove(each.getKey()));
    }

    synchronized void merge(List<Map<?, ?>> json) {
        for (Map<?, ?> fields : json) {
            Entry heard = new Entry(
                    ((Number) fields.get("version")).longValue(),
                    (String) fields.get("request"),
                    ((Number) fields.get("strikes")).intValue(),
                    ((Number) fields.get("pause")).intValue(),
                    clock.getAsDouble() + ((Number) fields.get("due_in")).doubleValue(),
                    (Boolean) fields.get("on_trial"));
            entries.merge((String) fields.get("key"), heard, (own, other) -> other.version > own.version ? other : own);
        }
        forget();
    }

    synchronized List<Map<?, ?>> toJson() {
        double now = clock.getAsDouble();
        return entries.entrySet().stream().<Map<?, ?>>map(each -> {
            Entry entry = each.getValue();
            return Map.of("key", each.getKey(), "version", entry.version, "request", entry.request,
                    "strikes", entry.strikes, "pause", entry.pause, "due_in", entry.due - now, "on_trial", entry.onTrial);
        }).toList();
    }
}
