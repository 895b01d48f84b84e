package jettywatchdog.worker.support;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as people type them: 30, 30s, 500ms, 1.5s, 2m, 1m30s, 2 minutes. */
public final class Durations {
    private static final String NUMBER = "(\\d{1,9}(?:\\.\\d{1,9})?|\\.\\d{1,9})";
    private static final Pattern PART = Pattern.compile("\\s*" + NUMBER + "\\s*([a-z]+)");

    /** Never reached, and still safe to add to a time in nanoseconds. */
    public static final Duration OFF = Duration.ofDays(36_500);

    private static final Duration SHORTEST_LIMIT = Duration.ofMillis(100);
    private static final Duration LONGEST_LIMIT = Duration.ofHours(24);

    private Durations() {}

    public static Optional<Duration> limit(String typed) {
        return parse(typed).filter(parsed -> parsed.compareTo(SHORTEST_LIMIT) >= 0 && parsed.compareTo(LONGEST_LIMIT) <= 0);
    }

    public static Optional<Duration> limitOrOff(String typed) {
        return typed.strip().equalsIgnoreCase("off") ? Optional.of(OFF) : limit(typed);
    }

    public static Optional<Duration> parse(String typed) {
        String text = typed.strip().toLowerCase(Locale.ROOT);
        if (text.matches(NUMBER)) text += "s";
        BigDecimal milliseconds = BigDecimal.ZERO;
        Matcher part = PART.matcher(text);
        do {
            if (!part.lookingAt()) return Optional.empty();
            long unit = switch (part.group(2)) {
                case "ms", "msec", "millis", "millisecond", "milliseconds" -> 1;
                case "s", "sec", "secs", "second", "seconds" -> 1000;
                case "m", "min", "mins", "minute", "minutes" -> 60_000;
                case "h", "hour", "hours" -> 3_600_000;
                case "d", "day", "days" -> 86_400_000;
                default -> 0;
            };
            if (unit == 0) return Optional.empty();
            milliseconds = milliseconds.add(new BigDecimal(part.group(1)).multiply(BigDecimal.valueOf(unit)));
            part.region(part.end(), text.length());
        } while (part.regionStart() < text.length());
        return Optional.of(Duration.ofMillis(milliseconds.longValue()));
    }
}
