package jettywatchdog.worker.quarantine;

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
public final class Quarantine {
    static final int MOST_ENTRIES = 256;

    private static final int FIRST_PERIOD = 30;
    private static final int LONGEST_PERIOD = 900;
    private static final int FORGET_AFTER = 3600;

    /** Requests with a body may differ in nothing else, as with SOAP, so one overrun proves little. */
    private static final int OVERRUNS_WITH_BODY = 3;

    /**
     * @param overruns since the last success
     * @param period zero unless the request is in quarantine
     * @param due when the next retry may start, or else when the entry last changed
     */
    private record Entry(long version, String request, int overruns, int period, double due, boolean retrying) {}

    private final Map<String, Entry> entries = new ConcurrentHashMap<>();
    private final DoubleSupplier clock;
    private final double limit;
    private final Runnable onChange;
    private volatile long changes;

    public Quarantine(DoubleSupplier clock, double limit, Runnable onChange) {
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
        return entry != null && entry.overruns > 0;
    }

    /** Returns 0 to let the request in, or else the seconds until it is worth repeating. */
    synchronized long admit(String key) {
        Entry entry = entries.get(key);
        if (entry == null || entry.period == 0) return 0;
        double wait = entry.due - clock.getAsDouble();
        if (wait > 0) return (long) Math.ceil(wait);
        // The retry. If its worker dies before the outcome is known, another is due after one more period.
        update(key, entry.request, entry.overruns, entry.period, limit + entry.period, true);
        return 0;
    }

    synchronized void overran(String key, String request, boolean hasBody) {
        Entry entry = entries.getOrDefault(key, new Entry(0, request, 0, 0, 0, false));
        if (entry.period > 0 && !entry.retrying) return; // It was let in before the quarantine began.
        int overruns = entry.overruns + 1;
        int period = entry.retrying ? Math.min(2 * entry.period, LONGEST_PERIOD)
                : hasBody && overruns < OVERRUNS_WITH_BODY ? 0
                : FIRST_PERIOD;
        update(key, request, overruns, period, period, false);
    }

    synchronized void succeeded(String key) {
        // The entry stays, with a new version, or the other workers' copies would bring it back.
        if (watches(key)) update(key, entries.get(key).request, 0, 0, 0, false);
    }

    private void update(String key, String request, int overruns, int period, double dueIn, boolean retrying) {
        long before = entries.containsKey(key) ? entries.get(key).version : 0;
        // The random low bits decide between two workers that change an entry in the same moment.
        long version = (before | 0xFFFF) + 1 + ThreadLocalRandom.current().nextInt(0x10000);
        entries.put(key, new Entry(version, request, overruns, period, clock.getAsDouble() + dueIn, retrying));
        changes++;
        forget();
        onChange.run();
    }

    /** Counts this worker's own changes. What it only heard of, it need not pass on at once. */
    public long changes() {
        return changes;
    }

    public synchronized void forget() {
        double now = clock.getAsDouble();
        entries.values().removeIf(entry -> entry.due < now - FORGET_AFTER);
        if (entries.size() <= MOST_ENTRIES) return;
        entries.entrySet().stream()
                .sorted(Comparator.comparingDouble(each -> -each.getValue().due))
                .skip(MOST_ENTRIES)
                .forEach(each -> entries.remove(each.getKey()));
    }

    public synchronized void merge(List<Map<?, ?>> json) {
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

    public synchronized List<Map<?, ?>> toJson() {
        double now = clock.getAsDouble();
        return entries.entrySet().stream().<Map<?, ?>>map(each -> {
            Entry entry = each.getValue();
            return Map.of("key", each.getKey(), "version", entry.version, "request", entry.request,
                    "strikes", entry.overruns, "pause", entry.period, "due_in", entry.due - now, "on_trial", entry.retrying);
        }).toList();
    }
}
